/* Follows each call through its function's automaton, and marks the states that it meets. A state is a
 * row of the table: its mark, whether its one exit is taken at once, the number of its exits, and then
 * each exit's block and row, ascending. */
struct __ff_frame {
    unsigned row;
    /* Where the table lists each block's own row. */
    unsigned blocks;
    /* Blocks that came early, because the compiler chose to evaluate a later operand first. */
    unsigned room, waiting, *queue;
};

static unsigned char *__ff_marks;
static const unsigned *__ff_table;
static void __ff_start(void);

static __inline__ void __ff_land(struct __ff_frame *frame, unsigned row) {
    while (__ff_marks[__ff_table[row]] = 1, __ff_table[row + 1])
        row = __ff_table[row + 4];
    frame->row = row;
}

static __inline__ int __ff_move(struct __ff_frame *frame, unsigned block) {
    const unsigned *exits = __ff_table + frame->row + 3;
    unsigned count = exits[-1];
    for (; count > 1; count -= count / 2)
        if (exits[count / 2 * 2] <= block)
            exits += count / 2 * 2;
    if (!count || exits[0] != block)
        return 0;
    __ff_land(frame, exits[1]);
    return 1;
}

/* Starts a path with no past. */
static void __ff_begin(struct __ff_frame *frame, unsigned block) {
    if (!__atomic_load_n(&__ff_marks, 2))
        __ff_start();
    frame->waiting = 0;
    __ff_land(frame, __ff_table[frame->blocks + block]);
}

static void __ff_go(struct __ff_frame *frame, unsigned block) {
    unsigned next = 0;
    if (!__ff_move(frame, block)) {
        if (frame->waiting < frame->room)
            frame->queue[frame->waiting++] = block;
        else
            __ff_begin(frame, block);
        return;
    }
    while (next < frame->waiting) {
        if (!__ff_move(frame, frame->queue[next++]))
            continue;
        for (; next < frame->waiting; next++)
            frame->queue[next - 1] = frame->queue[next];
        frame->waiting--;
        next = 0;
    }
}

/* For the value of `setjmp`. */
static int __ff_resume(struct __ff_frame *frame, unsigned block, int value) {
    if (value)
        __ff_begin(frame, block);
    return value;
}

/* A variable that outlives a call has its last definition as a unit's tag and a number. */
static __inline__ unsigned __ff_own(unsigned long long last, unsigned tag) {
    return last >> 32 == tag ? (unsigned) last : 0;
}
