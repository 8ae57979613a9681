#include "bzlib.h"
#include "squeeze.h"

static long pack(char *from, long size, char *to, long room, int level) {
    unsigned length = room;
    int status = BZ2_bzBuffToBuffCompress(to, &length, from, size, level ? level : 1, 0, 0);
    return status == BZ_OK ? (long) length : status;
}

static long unpack(char *from, long size, char *to, long room) {
    unsigned length = room;
    int status = BZ2_bzBuffToBuffDecompress(to, &length, from, size, size % 2, 0);
    return status == BZ_OK ? (long) length : status;
}
