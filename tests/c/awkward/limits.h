#define SLOTS 3
#define STEP 2
#define LEVEL 4
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define SHOW(value) printf("%s = %d\n", #value, (int) (value))
#define NEED(test) \
    do { \
        if (!(test)) \
            goto refused; \
    } while (0)

extern int calls;
extern const short primes[];

static inline int halved(int value) {
    return value < 0 ? 0 : value / STEP;
}

int tally(int amount);
