/* Drives a compression library: `driver KIND SIZE LEVEL [BYTE]` packs generated data, damages that byte of the
 * result if one is given, unpacks it, and prints what came of it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each returns the size of its output, or a negative error. */
static long pack(char *from, long size, char *to, long room, int level);
static long unpack(char *from, long size, char *to, long room);

static void generate(const char *kind, char *data, long size) {
    static const char *const words[] = {"test ", "first ", "the ", "likely ", "to ", "fail\n", "order "};
    unsigned long seed = 1;
    const char *word = "";
    for (long place = 0; place < size; place++) {
        seed = seed * 6364136223846793005ul + 1442695040888963407ul;
        if (!*word)
            word = words[(seed >> 40) % 7];
        data[place] = kind[0] == 't' ? *word++ : kind[0] == 'n' ? (char) (seed >> 56) : (char) (place / 300);
    }
}

static unsigned long digest(const char *data, long size) {
    unsigned long hash = 0;
    for (long place = 0; place < size; place++)
        hash = hash * 131 + (unsigned char) data[place];
    return hash;
}

int main(int count, char **words) {
    long size = atol(words[2]), room = 2 * size + 1000, packed, unpacked;
    char *data = calloc(room, 1), *middle = calloc(room, 1), *result = calloc(room, 1);
    generate(words[1], data, size);
    packed = pack(data, size, middle, room, atoi(words[3]));
    printf("packed %ld %lx\n", packed, digest(middle, packed));
    if (packed < 0)
        return 1;
    if (count > 4)
        middle[atol(words[4])] ^= 0x55;
    unpacked = unpack(middle, packed, result, room);
    printf("unpacked %ld %s\n", unpacked, memcmp(data, result, size) ? "differs" : "same");
    return 0;
}
