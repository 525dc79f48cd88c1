// The scenario edits this file, which compiles far sooner than one that includes GoogleTest.
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int total() { return 1 + 1; }

int refund() { return 2 + 2; }
