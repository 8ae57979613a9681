/* Chooses the mutant that failfirst has named, and ends a program that takes too many rounds. The
 * mutant 0 is none, and 1 asks for the marks of what is reached. */
struct __ff_control {
    unsigned long long mutant;
    long long rounds_left;
    unsigned long long most_file_bytes, most_memory;
};
struct __ff_choice {
    unsigned long long mutant;
    unsigned site, choice, function;
};

__attribute__((__weak__)) struct __ff_control *__ff_control;
static long long __ff_uncounted = 1LL << 62, *__ff_rounds_left = &__ff_uncounted;
static unsigned char *__ff_marks;

/* Each thread takes its rounds a few at a time, so that counting is both quick and exact. */
__attribute__((__weak__, __visibility__("hidden"))) __thread int __ff_rounds_held;

__attribute__((__noinline__)) static void __ff_take_rounds(void) {
    enum { few = 64 };
    __ff_rounds_held = few - 1;
    if (__atomic_sub_fetch(__ff_rounds_left, few, 0) < 0)
        __ff_exit(124);
}

__attribute__((__always_inline__)) static __inline__ void __ff_round(void) {
    if (--__ff_rounds_held < 0)
        __ff_take_rounds();
}

/* Which of a site's mutants is to run, from 1. For the marks, every site seems to have one until it
 * has asked. */
__attribute__((__noinline__)) static unsigned __ff_at(unsigned site) {
    if (!__ff_marks)
        return __ff_choices[site];
    __ff_marks[site] = 1;
    return __ff_choices[site] = 0;
}

/* The choices ascend by mutant, and one for the mutant 0 follows them. */
static void __ff_start(const char *control, const char *marks, const struct __ff_choice *next,
                       unsigned count) {
    unsigned function, site;
    if (!__ff_control) {
        enum { file_size = 1, data = 2, core = 4 };
        __ff_control = __ff_map(control, sizeof *__ff_control);
        /* On a busy machine, the limits that are set from outside may come too late. */
        __ff_limit(file_size, __ff_control->most_file_bytes);
        __ff_limit(data, __ff_control->most_memory);
        __ff_limit(core, 0);
    }
    __ff_rounds_left = &__ff_control->rounds_left;
    if (__ff_control->mutant == 1) {
        __ff_marks = __ff_map(marks, sizeof __ff_choices / sizeof *__ff_choices);
        __ff_marks[0] = 1;
        for (function = 0; function < sizeof __ff_is_mutated; function++)
            __ff_is_mutated[function] = 1;
        for (site = 0; site < sizeof __ff_choices / sizeof *__ff_choices; site++)
            __ff_choices[site] = 1;
    }
    while (count) {
        unsigned half = count / 2, is_before = next[half].mutant < __ff_control->mutant;
        next += is_before ? half + 1 : 0;
        count = is_before ? count - half - 1 : half;
    }
    for (; next->mutant && next->mutant == __ff_control->mutant; next++) {
        __ff_choices[next->site] = next->choice;
        __ff_is_mutated[next->function] = 1;
    }
}
