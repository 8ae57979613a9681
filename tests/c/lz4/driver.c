#include "lz4hc.h"
#include "squeeze.h"

static long pack(char *from, long size, char *to, long room, int level) {
    return level < 2 ? LZ4_compress_default(from, to, size, room) : LZ4_compress_HC(from, to, size, room, level);
}

static long unpack(char *from, long size, char *to, long room) {
    return LZ4_decompress_safe(from, to, size, room);
}
