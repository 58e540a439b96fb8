// A sampler for the joint topic model in plain C. LDA is the same model with no tags.
//
// Written by `kensan init`. Check it with:
//
//     cc -O2 -o ./jtm examples/jtm.c -lm && kensan check jtm -- ./jtm

#define _XOPEN_SOURCE 700
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A value in a request: a number, a text, or a list or object of `length` items.
typedef struct Json {
    double number;
    const char *text, *key; // `key` is its name in an object. Both keep their escapes, such as \u03bc.
    int length;
    struct Json *items;
} Json;

const Json *field(const Json *object, const char *key); // NULL if there is none
double number(const Json *object, const char *key);
double component(const Json *value, int i); // of a list, or of one number that stands for all
int is(const Json *value, const char *text);
void *allocate(size_t count, size_t size); // zeroed, and freed for you after the reply
void write_number(double value);
void write_numbers(const double *values, int n);

// ==== YOUR CODE GOES HERE: replace this part, or call your own code from it. ====

// SplitMix64. With glibc's rand() or random(), draws three apart are correlated, and a sampler can fail.
static double uniform(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return ((z ^ z >> 31) >> 11) * 0x1p-53;
}

// The words, or the tags. The reply is read from `topic`, which has `n_tokens` entries in the request's order.
typedef struct {
    int n_tokens, *document, *type, *topic, *type_topic, *topic_total;
    double *prior, prior_sum;
} Side;

// Collapsed Gibbs.
typedef struct {
    int n_topics, *doc_topic;
    double *alpha, *cumulative;
    uint64_t random;
    Side words, tags;
} Sampler;

static double *components(const Json *prior, int n) {
    double *values = allocate(n, sizeof(double));
    for (int i = 0; i < n; i++) values[i] = component(prior, i);
    return values;
}

static void count(Sampler *m, Side *s, int i, int change) {
    size_t K = m->n_topics;
    m->doc_topic[s->document[i] * K + s->topic[i]] += change;
    s->type_topic[s->type[i] * K + s->topic[i]] += change;
    s->topic_total[s->topic[i]] += change;
}

static Side new_side(Sampler *m, const Json *documents, int n_types, const Json *prior, const Json *start) {
    Side s = {.prior = components(prior, n_types)};
    for (int w = 0; w < n_types; w++) s.prior_sum += s.prior[w];
    for (int d = 0; d < documents->length; d++) s.n_tokens += documents->items[d].length;
    s.document = allocate(s.n_tokens, sizeof(int));
    s.type = allocate(s.n_tokens, sizeof(int));
    s.topic = allocate(s.n_tokens, sizeof(int));
    s.type_topic = allocate((size_t)n_types * m->n_topics, sizeof(int));
    s.topic_total = allocate(m->n_topics, sizeof(int));
    for (int d = 0, i = 0; d < documents->length; d++)
        for (int j = 0; j < documents->items[d].length; j++, i++) {
            s.document[i] = d;
            s.type[i] = component(&documents->items[d], j);
            s.topic[i] = start ? component(start, i) : uniform(&m->random) * m->n_topics;
            count(m, &s, i, +1);
        }
    return s;
}

// It starts from the request's topics or, without them, from random ones.
static Sampler new_sampler(const Json *request) {
    Sampler m = {.n_topics = number(request, "n_topics"), .random = number(request, "seed")};
    m.alpha = components(field(request, "alpha"), m.n_topics);
    m.cumulative = allocate(m.n_topics, sizeof(double));
    m.doc_topic = allocate((size_t)field(request, "words")->length * m.n_topics, sizeof(int));
    m.words = new_side(&m, field(request, "words"), number(request, "n_word_types"), field(request, "beta"),
                       field(request, "word_topics"));
    m.tags = new_side(&m, field(request, "tags"), number(request, "n_tag_types"), field(request, "gamma"),
                      field(request, "tag_topics"));
    return m;
}

static void resample(Sampler *m, Side *s, int i) {
    size_t K = m->n_topics, d = s->document[i], w = s->type[i], k;
    count(m, s, i, -1);
    double mass = 0;
    for (k = 0; k < K; k++) {
        mass += (m->doc_topic[d * K + k] + m->alpha[k]) * (s->type_topic[w * K + k] + s->prior[w])
                / (s->topic_total[k] + s->prior_sum);
        m->cumulative[k] = mass;
    }
    double u = uniform(&m->random) * mass;
    for (k = 0; k < K - 1 && m->cumulative[k] <= u;) k++;
    s->topic[i] = k;
    count(m, s, i, +1);
}

static void sweep(Sampler *m) {
    for (int i = 0; i < m->words.n_tokens; i++) resample(m, &m->words, i);
    for (int i = 0; i < m->tags.n_tokens; i++) resample(m, &m->tags, i);
}

// ==== END OF YOUR CODE. The rest speaks the protocol. ====

static void advance(Sampler *m, int sweeps) {
    for (int n = 0; n < sweeps; n++) sweep(m);
}

// Writes `draws` lists of n topics, with commas between them.
static void write_topics(const int *topics, int draws, int n) {
    for (int draw = 0; draw < draws; draw++) {
        printf(draw ? ",[" : "[");
        for (int i = 0; i < n; i++) printf(i ? ",%d" : "%d", *topics++);
        printf("]");
    }
}

// Writes the reply and returns NULL, or returns the reason for declining.
static const char *answer(const Json *request) {
    int sampling = is(field(request, "task"), "jtm.sample");
    if (!sampling && !is(field(request, "task"), "jtm.advance")) return "only jtm.sample and jtm.advance";
    Sampler m = new_sampler(request);
    size_t draws = sampling ? number(request, "draws") : 1, n_words = m.words.n_tokens, n_tags = m.tags.n_tokens;
    int *words = allocate(draws * n_words, sizeof(int)), *tags = allocate(draws * n_tags, sizeof(int));
    if (sampling) advance(&m, number(request, "burn_in"));
    for (size_t draw = 0; draw < draws; draw++) {
        advance(&m, number(request, sampling ? "thin" : "sweeps"));
        for (size_t i = 0; i < n_words; i++) words[draw * n_words + i] = m.words.topic[i];
        for (size_t i = 0; i < n_tags; i++) tags[draw * n_tags + i] = m.tags.topic[i];
    }
    printf(sampling ? "{\"word_topics\":[" : "{\"word_topics\":");
    write_topics(words, draws, n_words);
    printf(sampling ? "],\"tag_topics\":[" : ",\"tag_topics\":");
    write_topics(tags, draws, n_tags);
    printf(sampling ? "]}" : "}");
    return NULL;
}

static void *checked(void *memory) {
    if (memory) return memory;
    perror("adapter");
    exit(1);
}

// Makes room for one more item, doubling the array whenever its length reaches a power of two.
static void *grown(void *items, size_t length, size_t size) {
    return length & (length - 1) ? items : checked(realloc(items, (length ? 2 * length : 1) * size));
}

static void **blocks;
static size_t n_blocks;

static void *free_later(void *block) {
    blocks = grown(blocks, n_blocks, sizeof *blocks);
    return blocks[n_blocks++] = block;
}

void *allocate(size_t count, size_t size) { return free_later(checked(calloc(count + 1, size))); }

// Reads one value and moves `at` past it. Texts are cut out of the line in place.
static Json read_value(char **at) {
    Json value = {0};
    *at += strspn(*at, " :,");
    char opening = **at;
    if (opening == '"') {
        value.text = ++*at;
        while (**at && **at != '"') *at += **at == '\\' && (*at)[1] ? 2 : 1;
        if (**at) *(*at)++ = '\0';
    } else if (opening == '[' || opening == '{') {
        for (++*at; !strchr("]}", *(*at += strspn(*at, " ")));) {
            const char *key = opening == '{' ? read_value(at).text : NULL;
            value.items = grown(value.items, value.length, sizeof(Json));
            value.items[value.length] = read_value(at);
            value.items[value.length++].key = key;
        }
        if (**at) ++*at;
        free_later(value.items);
    } else {
        value.number = opening == 't' ? 1 : strtod(*at, NULL); // true is 1; false and null are 0
        *at += strcspn(*at, ",]}");
    }
    return value;
}

const Json *field(const Json *object, const char *key) {
    for (int i = 0; i < object->length; i++)
        if (!strcmp(object->items[i].key, key)) return &object->items[i];
    return NULL;
}

double number(const Json *object, const char *key) { return field(object, key)->number; }

double component(const Json *value, int i) { return value->length ? value->items[i].number : value->number; }

int is(const Json *value, const char *text) { return value && value->text && !strcmp(value->text, text); }

// JSON has no NaN or infinity, so they are written as null.
void write_number(double value) {
    if (isfinite(value)) printf("%.17g", value);
    else fputs("null", stdout);
}

void write_numbers(const double *values, int n) {
    putchar('[');
    for (int i = 0; i < n; i++) {
        if (i) putchar(',');
        write_number(values[i]);
    }
    putchar(']');
}

int main(void) {
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        char *at = line;
        Json request = read_value(&at);
        const char *reason = answer(&request);
        if (reason) printf("{\"unsupported\":\"%s\"}", reason);
        putchar('\n');
        fflush(stdout);
        while (n_blocks) free(blocks[--n_blocks]);
    }
    free(blocks);
    free(line);
}
