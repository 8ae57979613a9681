/* The corners of C. The first argument chooses one, and the second is its input. */
#include <assert.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "limits.h"

typedef int number;
enum { FIRST = 1, SECOND = FIRST << 1 };
struct point {
    int x, y;
    unsigned flag : 3;
};
static const struct point corners[] = {{1, 2, 0}, [1] = {.y = 7}};
static jmp_buf escape;

static void logic(int n) {
    int inside = n > 1 && n < 5;
    if (n == 0 || (n > 2 && !inside))
        puts("edge");
    printf("%s %d %s\n",
           inside ? "in" : "out",
           n > 3 || n < 1,
           n % 2 ? (n > 2 ? "big odd" : "odd") : "even");
}

static void cases(int n) {
    switch (n) {
    case 1:
        puts("one");
        /* falls through */
    case SECOND:
        puts("two");
        break;
    case 3 ... 5:
        while (n-- > 3) {
            if (n == 4)
                continue;
        default:
            puts("inside a loop");
            if (n > 6)
                return;
        }
    }
    puts("after");
}

static void jumps(int n) {
    static void *const places[] = {&&even, &&odd};
again:
    NEED(n >= 0);
    if (n > 3) {
        n -= STEP;
        goto again;
    }
    goto *places[n & 1];
even:
    puts("even");
    return;
odd:
    puts("odd");
    return;
refused:
    puts("refused");
}

static long factorial(long n) {
    return n <= 1 ? 1 : n * factorial(n - 1);
}

static void leave(int n) {
    if (n == 1)
        exit(0);
    if (n == 2)
        longjmp(escape, n);
    if (n == 3)
        *(volatile int *) NULL = n;
    puts("stayed");
}

static void leaves(int n) {
    if (setjmp(escape) == 0) {
        leave(n);
        puts("returned");
    } else {
        puts("escaped");
    }
}

static int added(int count, ...) {
    va_list rest;
    int sum = 0;
    va_start(rest, count);
    while (count--)
        sum += va_arg(rest, int);
    va_end(rest);
    return sum;
}

static void values(int n) {
    number slots[SLOTS] = {n, n + 1}, spare, *last = &spare, *none = 0;
    struct point *moved, here = corners[n & 1];
    char name[8] = "x";
    moved = &(struct point){n * 2, -1, 5};
    *last = (number) -n;
    here.flag = moved->flag + 1;
    assert(none == NULL && (n ? last : NULL) != slots);
    strcat(name, sizeof slots > 4 ? "y" : "z");
    n = ({
        int twice = 0;
        for (int round = 0; round < 2; round++)
            twice += n;
        twice ?: 9;
    });
    printf("%s %d %d %d\n", name, added(3, slots[0], slots[1], *last), here.y + here.flag, n + moved->x);
}

static void macros(int n) {
    int first = tally(n);
    SHOW(n + 1);
#if LEVEL > 3
    printf("%d\n", LARGER(n * 3,
                          LEVEL + primes[n & 1]));
#else
    puts("low");
#endif
    first += tally(halved(n));
    printf("%d %d\n", first, calls);
}

int main(int count, char **words) {
    int n = count > 2 ? atoi(words[2]) : 0;
    switch (words[1][0]) {
    case 'a': logic(n); break;
    case 'b': cases(n); break;
    case 'c': jumps(n); break;
    case 'd': printf("%ld\n", factorial(n)); break;
    case 'e': leaves(n); break;
    case 'f': values(n); break;
    case 'g': macros(n); break;
    }
    return 0;
}
