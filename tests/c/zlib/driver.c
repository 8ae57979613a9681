#include "squeeze.h"
#include "zlib.h"

static long pack(char *from, long size, char *to, long room, int level) {
    uLongf length = room;
    int status = compress2((Bytef *) to, &length, (Bytef *) from, size, level);
    return status == Z_OK ? (long) length : status;
}

static long unpack(char *from, long size, char *to, long room) {
    uLongf length = room;
    int status = uncompress((Bytef *) to, &length, (Bytef *) from, size);
    return status == Z_OK ? (long) length : status;
}
