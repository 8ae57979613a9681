#include "limits.h"

int calls;
const short primes[] = {2, 3, 5};

int tally(amount)
    int amount;
{
    static int total = 10;
    calls++;
    return total += halved(amount);
}
