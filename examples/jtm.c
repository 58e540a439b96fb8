/* A collapsed Gibbs sampler for the joint topic model, with no dependency. It declines the other tasks.
 *
 *     cc -O2 -o jtm examples/jtm.c && kensan check jtm -- ./jtm
 */
#define _XOPEN_SOURCE 700
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* SplitMix64. With glibc's rand() or random(), tokens three apart are correlated, and --thorough fails. */
static uint64_t state;
static double uniform(void) {
    uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return ((z ^ z >> 31) >> 11) * 0x1p-53;
}

/* Requests are flat and hold no spaces, so finding a field needs no JSON library. */
static char *field(char *request, const char *name) {
    char key[32];
    snprintf(key, sizeof key, "\"%s\":", name);
    return strstr(request, key) + strlen(key);
}

/* One number for all n components, or a list of n. */
static double *prior(char *text, int n) {
    double *values = calloc(n + 1, sizeof *values);
    int listed = *text == '[';
    for (int i = 0; i < n; i++) values[i] = listed ? strtod(text + 1, &text) : atof(text);
    return values;
}

/* The words, or the tags, with their topics and counts. */
typedef struct {
    int n_documents, n_tokens, *document, *type, *topic, *type_topic, *topic_total;
    double *prior, prior_sum;
} Side;

static Side read_side(char *text, int n_types, char *prior_text, int K) {
    size_t most = strspn(text, "[],0123456789");
    Side s = {0, 0, calloc(most, sizeof(int)), calloc(most, sizeof(int)), calloc(most, sizeof(int)),
              calloc((size_t)n_types * K + 1, sizeof(int)), calloc(K, sizeof(int)),
              prior(prior_text, n_types), 0};
    for (int v = 0; v < n_types; v++) s.prior_sum += s.prior[v];
    for (char *end = text++ + most; text < end;) {
        if (*text >= '0' && *text <= '9') {
            s.document[s.n_tokens] = s.n_documents - 1;
            s.type[s.n_tokens++] = strtol(text, &text, 10);
        } else if (*text++ == '[') {
            s.n_documents++;
        }
    }
    return s;
}

static void count(Side *s, int i, int change, int *doc_topic, int K) {
    doc_topic[s->document[i] * K + s->topic[i]] += change;
    s->type_topic[s->type[i] * K + s->topic[i]] += change;
    s->topic_total[s->topic[i]] += change;
}

static void sweep(Side sides[2], int *doc_topic, const double *alpha, int K) {
    double cumulative[K];
    for (Side *s = sides; s < sides + 2; s++)
        for (int i = 0; i < s->n_tokens; i++) {
            int d = s->document[i], w = s->type[i], k;
            double mass = 0;
            count(s, i, -1, doc_topic, K);
            for (k = 0; k < K; k++)
                cumulative[k] = mass += (doc_topic[d * K + k] + alpha[k])
                    * (s->type_topic[w * K + k] + s->prior[w]) / (s->topic_total[k] + s->prior_sum);
            double u = uniform() * mass;
            for (k = 0; k < K - 1 && cumulative[k] <= u;) k++;
            s->topic[i] = k;
            count(s, i, +1, doc_topic, K);
        }
}

static void sample(char *request) {
    int K = atoi(field(request, "n_topics")), draws = atoi(field(request, "draws"));
    int burn_in = atoi(field(request, "burn_in")), thin = atoi(field(request, "thin"));
    double *alpha = prior(field(request, "alpha"), K);
    Side sides[2] = {
        read_side(field(request, "words"), atoi(field(request, "n_word_types")), field(request, "beta"), K),
        read_side(field(request, "tags"), atoi(field(request, "n_tag_types")), field(request, "gamma"), K)};
    int *doc_topic = calloc((size_t)sides[0].n_documents * K, sizeof(int));
    state = atoi(field(request, "seed"));
    for (Side *s = sides; s < sides + 2; s++)
        for (int i = 0; i < s->n_tokens; i++) {
            s->topic[i] = uniform() * K;
            count(s, i, +1, doc_topic, K);
        }

    char *text[2];
    size_t size[2];
    FILE *lists[2] = {open_memstream(text, size), open_memstream(text + 1, size + 1)};
    for (int n = 0; n < burn_in; n++) sweep(sides, doc_topic, alpha, K);
    for (int draw = 0; draw < draws; draw++) {
        for (int n = 0; n < thin; n++) sweep(sides, doc_topic, alpha, K);
        for (int j = 0; j < 2; j++) {
            fputs(draw ? ",[" : "[", lists[j]);
            for (int i = 0; i < sides[j].n_tokens; i++) fprintf(lists[j], i ? ",%d" : "%d", sides[j].topic[i]);
            fputs("]", lists[j]);
        }
    }
    fclose(lists[0]), fclose(lists[1]);
    printf("{\"word_topics\":[%s],\"tag_topics\":[%s]}\n", text[0], text[1]);

    free(alpha), free(doc_topic), free(text[0]), free(text[1]);
    for (Side *s = sides; s < sides + 2; s++)
        free(s->document), free(s->type), free(s->topic), free(s->type_topic), free(s->topic_total), free(s->prior);
}

int main(void) {
    char *request = NULL;
    size_t capacity = 0;
    while (getline(&request, &capacity, stdin) > 0) {
        if (strstr(request, "\"task\":\"jtm.sample\"")) sample(request);
        else puts("{\"unsupported\":\"this program only samples\"}");
    }
    free(request);
}
