# Builds the program `driver` from every C file in the folder.
driver: $(patsubst %.c,%.o,$(wildcard *.c))
	$(CC) $(CFLAGS) -o $@ $^ -lm
