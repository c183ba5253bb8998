"""Programs whose costs are planted."""

# PLANTED is the percentage of the whole that `parse` gains. Each function costs the same for each step.
WORK = """
#include <stdlib.h>
#define STEPS(name) __attribute__((noinline)) unsigned long name(unsigned long x, long steps) { \\
    while (steps--) { x = x * 6364136223846793005UL + __LINE__; x ^= x >> 29; } \\
    return x; }
STEPS(parse)
STEPS(plan)
STEPS(execute)
STEPS(commit)
__attribute__((noinline)) unsigned long serve(unsigned long x, long planted) {
    return commit(execute(plan(parse(x, 2000 + 100 * planted), 2500), 4000), 1500) + 1;
}
int main(int count, char **words) {
    unsigned long x = 1;
    for (long left = atol(words[1]), planted = atol(words[2]); left; left--) x = serve(x, planted);
    return x == 42;
}
"""
# With a second argument of 1, another thread and function do what `checksum` did, and `parse` gains 5%.
MOVING = (
    WORK.partition("__attribute__((noinline)) unsigned long serve")[0]
    + """
#include <pthread.h>
#include <sys/prctl.h>
STEPS(checksum)
STEPS(digest)
static long batches;
void *helper(void *unused) {
    unsigned long x = 1;
    prctl(PR_SET_NAME, "helper");
    for (long left = batches; left; left--) x = digest(x, 3000);
    return (void *)x;
}
int main(int count, char **words) {
    unsigned long x = 1;
    long moved = atol(words[2]);
    pthread_t thread;
    batches = atol(words[1]);
    if (moved) pthread_create(&thread, 0, helper, 0);
    for (long left = batches; left; left--) {
        x = commit(execute(parse(x, 2000 + 500 * moved), 3500), 1500);
        if (!moved) x = checksum(x, 3000);
    }
    if (moved) pthread_join(thread, 0);
    return x == 42;
}
"""
)
# Four threads share a mutex. With an argument, whoever holds it sleeps for that many microseconds.
LOCKED = """
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long pause_for;
__attribute__((noinline)) void update_ledger(void) {
    pthread_mutex_lock(&mutex);
    if (pause_for) usleep(pause_for);
    pthread_mutex_unlock(&mutex);
    __asm__ volatile("");
}
void *worker(void *unused) {
    for (int n = 0; n < 150; n++) {
        for (volatile int spin = 0; spin < 400000; spin++);
        update_ledger();
    }
    return unused;
}
int main(int count, char **words) {
    pthread_t threads[4];
    pause_for = atol(words[1]);
    for (int n = 0; n < 4; n++) pthread_create(threads + n, 0, worker, 0);
    for (int n = 0; n < 4; n++) pthread_join(threads[n], 0);
}
"""
# For sysbench. Where commit_siblings is 7, its clients queue for one lock.
LOCKING = """
require("oltp_common")
function prepare_statements() slow = con:query_row("SHOW commit_siblings") == "7" end
function event()
   con:query(slow and "SELECT pg_advisory_xact_lock(1), pg_sleep(0.002)" or "SELECT 1")
end
"""
