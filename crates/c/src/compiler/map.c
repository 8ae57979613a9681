/* A file that failfirst shares with every process of a test. What is written to it outlives a crash. */
static void *__ff_map(const char *path, unsigned long size) {
    enum { read_and_write = 2, readable_and_writable = 3, shared = 1 };
    int file = __ff_open(path, read_and_write);
    void *memory = __ff_mmap(0, size, readable_and_writable, shared, file, 0);
    if (memory == (void *) -1)
        __ff_exit(125);
    __ff_close(file);
    return memory;
}
