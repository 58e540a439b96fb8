import cc.mallet.topics.PolylingualTopicModel;
import cc.mallet.types.Alphabet;
import cc.mallet.types.FeatureSequence;
import cc.mallet.types.Instance;
import cc.mallet.types.InstanceList;
import cc.mallet.util.Randoms;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * MALLET's PolylingualTopicModel as a joint topic model: the words are one language and the tags another.
 * With --reset-cache, its cached coefficients are reset after each document. Nothing else changes.
 */
public class MalletAdapter extends PolylingualTopicModel {
    static boolean resetCache;

    MalletAdapter(String request) {
        super(integer(request, "n_topics"), 1.0, new Randoms(integer(request, "seed")));
        addInstances(new InstanceList[] {
            language(field(request, "words"), integer(request, "n_word_types")),
            language(field(request, "tags"), integer(request, "n_tag_types"))});
        // MALLET has no setter for the priors, so set its fields and then the caches that follow from them.
        double[] given = Arrays.stream(items(field(request, "alpha"))).mapToDouble(Double::parseDouble).toArray();
        Arrays.setAll(alpha, topic -> given[topic % given.length]);
        alphaSum = Arrays.stream(alpha).sum();
        for (int language = 0; language < 2; language++) {
            betas[language] = Double.parseDouble(field(request, language == 0 ? "beta" : "gamma"));
            betaSums[language] = betas[language] * vocabularySizes[language];
        }
        resetCoefficients();
        for (int language = 0; language < 2; language++)
            languageSmoothingOnlyMasses[language] =
                betas[language] * Arrays.stream(languageCachedCoefficients[language]).sum();
    }

    /** The value that each coefficient must have for a topic that the next document does not use. */
    void resetCoefficients() {
        for (int language = 0; language < 2; language++)
            for (int topic = 0; topic < numTopics; topic++)
                languageCachedCoefficients[language][topic] =
                    alpha[topic] / (languageTokensPerTopic[language][topic] + betaSums[language]);
    }

    /** The loop of estimate(), without its printing and with the priors held fixed. */
    void sweep(int times) {
        for (int n = 0; n < times; n++)
            for (TopicAssignment document : data) {
                sampleTopicsForOneDoc(document, false);
                if (resetCache) resetCoefficients();
            }
    }

    String topics(int language) {
        StringJoiner list = new StringJoiner(",", "[", "]");
        for (TopicAssignment document : data)
            for (int i = 0; i < document.topicSequences[language].getLength(); i++)
                list.add(Integer.toString(document.topicSequences[language].getIndexAtPosition(i)));
        return list.toString();
    }

    static String answer(String request) {
        if (!request.contains("\"task\":\"jtm.sample\"")) return "{\"unsupported\":\"only the sampler is audited\"}";
        if (field(request, "beta").startsWith("[") || field(request, "gamma").startsWith("["))
            return "{\"unsupported\":\"MALLET has one beta for each language\"}";
        MalletAdapter model = new MalletAdapter(request);
        StringJoiner words = new StringJoiner(","), tags = new StringJoiner(",");
        int draws = integer(request, "draws"), thin = integer(request, "thin");
        model.sweep(integer(request, "burn_in"));
        for (int draw = 0; draw < draws; draw++) {
            model.sweep(thin);
            words.add(model.topics(0));
            tags.add(model.topics(1));
        }
        return "{\"word_topics\":[" + words + "],\"tag_topics\":[" + tags + "]}";
    }

    static InstanceList language(String documents, int nTypes) {
        Alphabet alphabet = new Alphabet();
        for (int type = 0; type < nTypes; type++) alphabet.lookupIndex(type);
        InstanceList instances = new InstanceList(alphabet, null);
        for (Matcher document = Pattern.compile("\\[[0-9,]*\\]").matcher(documents); document.find(); ) {
            int[] ids = Arrays.stream(items(document.group())).mapToInt(Integer::parseInt).toArray();
            instances.add(new Instance(new FeatureSequence(alphabet, ids), null, null, null));
        }
        return instances;
    }

    // Requests are flat and hold no spaces, so reading a field needs no JSON library.
    static String field(String request, String name) {
        Matcher match = Pattern.compile("\"" + name + "\":([^\"]*)(,\"|\\})").matcher(request);
        match.find();
        return match.group(1);
    }

    static int integer(String request, String name) {
        return Integer.parseInt(field(request, name));
    }

    static String[] items(String list) {
        return list.equals("[]") ? new String[0] : list.replaceAll("[\\[\\]]", "").split(",");
    }

    public static void main(String[] arguments) {
        resetCache = Arrays.asList(arguments).contains("--reset-cache");
        new BufferedReader(new InputStreamReader(System.in)).lines().map(MalletAdapter::answer).forEach(System.out::println);
    }
}
