/* Prints the value of an integer expression, such as "2 * (3 + 4) ^ 2". */
#include <ctype.h>
#include <stdio.h>

#define LARGEST 1000000
#define DEEPEST 8

static const char *next;
static const char *problem;
static int depth;

static long sum(void);

static long fail(const char *reason) {
    if (!problem)
        problem = reason;
    return 0;
}

static long checked(long value) {
    return value > LARGEST || value < -LARGEST ? fail("too large") : value;
}

static int take(char wanted) {
    while (*next == ' ')
        next++;
    if (*next != wanted)
        return 0;
    next++;
    return 1;
}

static long operand(void) {
    long value = 0;
    if (take('-'))
        return -operand();
    if (take('(')) {
        if (++depth > DEEPEST)
            return fail("too deep");
        value = sum();
        depth--;
        return take(')') ? value : fail("no closing bracket");
    }
    if (!isdigit((unsigned char) *next))
        return fail("no number");
    while (isdigit((unsigned char) *next))
        value = checked(10 * value + (*next++ - '0'));
    return value;
}

static long power(void) {
    long base = operand(), value = 1, exponent;
    if (!take('^'))
        return base;
    exponent = power();
    if (exponent < 0)
        return fail("negative exponent");
    for (; exponent > 0 && !problem; exponent--)
        value = checked(value * base);
    return value;
}

static long product(void) {
    long value = power();
    for (;;) {
        int is_remainder = take('%');
        if (is_remainder || take('/')) {
            long divisor = power();
            if (divisor == 0)
                return fail("division by zero");
            value = is_remainder ? value % divisor : value / divisor;
        } else if (take('*')) {
            value = checked(value * power());
        } else {
            return value;
        }
    }
}

static long sum(void) {
    long value = product();
    while (!problem) {
        if (take('+'))
            value += product();
        else if (take('-'))
            value -= product();
        else
            break;
        value = checked(value);
    }
    return value;
}

int main(int count, char **words) {
    long value;
    if (count != 2) {
        fputs("usage: calc EXPRESSION\n", stderr);
        return 2;
    }
    next = words[1];
    value = sum();
    if (!problem && !take('\0'))
        fail("more after the end");
    if (problem)
        printf("error: %s\n", problem);
    else
        printf("%ld\n", value);
    return 0;
}
