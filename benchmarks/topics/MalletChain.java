import cc.mallet.topics.ParallelTopicModel;
import cc.mallet.topics.TopicAssignment;
import cc.mallet.types.Alphabet;
import cc.mallet.types.FeatureSequence;
import cc.mallet.types.Instance;
import cc.mallet.types.InstanceList;
import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Scanner;
import java.util.logging.Level;

/**
 * One chain of MALLET's LDA, on one thread with fixed priors.
 * Arguments: a file with one document of ids a line, the file for its topics, V, K, alpha and beta.
 * For each number on standard input it runs that many sweeps, writes the topics and prints the sweeps' seconds.
 */
public class MalletChain {
    public static void main(String[] arguments) throws Exception {
        Alphabet alphabet = new Alphabet();
        for (int type = 0; type < Integer.parseInt(arguments[2]); type++) alphabet.lookupIndex(type);
        InstanceList documents = new InstanceList(alphabet, null);
        for (String line : Files.readAllLines(Path.of(arguments[0]))) {
            if (line.isEmpty()) continue;
            int[] ids = Arrays.stream(line.split(" ")).mapToInt(Integer::parseInt).toArray();
            documents.add(new Instance(new FeatureSequence(alphabet, ids), null, null, null));
        }
        int topics = Integer.parseInt(arguments[3]);
        ParallelTopicModel.logger.setLevel(Level.OFF);
        double alphaSum = topics * Double.parseDouble(arguments[4]);
        ParallelTopicModel model = new ParallelTopicModel(topics, alphaSum, Double.parseDouble(arguments[5]));
        model.setRandomSeed(1);
        model.addInstances(documents);
        model.setNumThreads(1);
        model.setOptimizeInterval(0);
        model.setTopicDisplay(0, 0);
        model.printLogLikelihood = false;
        System.out.println("ready");

        Scanner requests = new Scanner(System.in);
        for (int seed = 2; requests.hasNextInt(); seed++) {
            model.setRandomSeed(seed); // estimate() would otherwise start the same random numbers again
            model.setNumIterations(requests.nextInt());
            long start = System.nanoTime();
            model.estimate();
            double seconds = (System.nanoTime() - start) * 1e-9;
            try (var out = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(Path.of(arguments[1]))))) {
                for (TopicAssignment document : model.data) {
                    int[] assigned = document.topicSequence.getFeatures();
                    for (int i = 0; i < document.topicSequence.getLength(); i++) out.writeShort(assigned[i]);
                }
            }
            System.out.println(seconds);
        }
    }
}
