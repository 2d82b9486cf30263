/* A server on loopback whose four threads take 1 ms over a request, and a load that leaves it idle
 * for much of the time. Usage: server [load] KIND. Both find the port in the file "port". */
#include <arpa/inet.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/programs/behaviour.h"

enum { REQUESTS = 200 };

static bool is_load;
static struct sockaddr_in address = {.sin_family = AF_INET};
static int listener;

static void need(bool condition) {
    if (!condition)
        abort();
}

static void *keep_house(void *unused) {
    for (;; usleep(20000))
        work_ms(2);
    return unused;
}

/* The kernel finds a free port, which a second socket then asks for. */
static void serve(int type, void *(*routine)(void *)) {
    socklen_t size = sizeof address;
    int probe = socket(AF_INET, type, 0);
    need(bind(probe, &address, size) == 0 && getsockname(probe, &address, &size) == 0);
    close(probe);
    listener = socket(AF_INET, type, 0);
    need(bind(listener, &address, size) == 0 && (type == SOCK_DGRAM || listen(listener, 9) == 0));
    FILE *file = fopen("port.new", "w");
    need(file && fwrite(&address, sizeof address, 1, file) == 1 && fclose(file) == 0);
    need(rename("port.new", "port") == 0);
    start(keep_house, NULL);
    run_four(routine, NULL);
}

/* It takes its connections in turn. If there are none, each request makes its own. */
static void load(int type, int connections) {
    FILE *file;
    while (!(file = fopen("port", "r")))
        usleep(1000);
    need(fread(&address, sizeof address, 1, file) == 1 && fclose(file) == 0);
    int files[4];
    for (int i = 0; i < REQUESTS + 4; i++, usleep(1000)) {
        int *own = &files[connections ? i % connections : 0];
        if (!connections || i < connections)
            need(connect(*own = socket(AF_INET, type, 0), &address, sizeof address) == 0);
        char goes_on = (char)(i < REQUESTS);
        need(write(*own, &goes_on, 1) == 1 && (!goes_on || read(*own, &goes_on, 1) == 1));
        if (!connections)
            close(*own);
    }
}

static bool answer(int file) {
    char goes_on;
    struct sockaddr_in client;
    socklen_t size = sizeof client;
    if (recvfrom(file, &goes_on, 1, 0, &client, &size) != 1 || !goes_on)
        return false;
    work_ms(1);
    return sendto(file, &goes_on, 1, 0, size ? &client : NULL, size) == 1;
}

static void *answer_one_client(void *unused) {
    for (int file = accept(listener, NULL, NULL); answer(file);)
        continue;
    return unused;
}

static void *answer_each_client(void *unused) {
    for (int file; answer(file = accept(listener, NULL, NULL));)
        close(file);
    return unused;
}

static void *answer_datagrams(void *unused) {
    while (answer(listener))
        continue;
    return unused;
}

static void keeps_connections(void) {
    is_load ? load(SOCK_STREAM, 4) : serve(SOCK_STREAM, answer_one_client);
}

static void accepts_each_time(void) {
    is_load ? load(SOCK_STREAM, 0) : serve(SOCK_STREAM, answer_each_client);
}

static void takes_datagrams(void) {
    is_load ? load(SOCK_DGRAM, 1) : serve(SOCK_DGRAM, answer_datagrams);
}

int main(int argc, char **argv) {
    static const Behaviour behaviours[] = {BEHAVIOUR(keeps_connections),
                                           BEHAVIOUR(accepts_each_time),
                                           BEHAVIOUR(takes_datagrams),
                                           {0}};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    is_load = argc > 2;
    return behave(behaviours, argv[argc - 1]);
}
