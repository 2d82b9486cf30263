/* Threads that make many short calls to a library, which takes its own locks in each.
 * Usage: library_calls openssl_digest|openblas_small THREADS
 * The libraries are loaded as it runs, so that it builds without them. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DIGESTS = 576000, PRODUCTS = 1200000, ORDER = 16, MOST_THREADS = 256 };

typedef const void *DigestFinder(void);
typedef int Digest(const void *data, size_t size, unsigned char *out, unsigned *out_size,
                   const void *type, void *engine);
typedef void Product(int layout, int half, int order, double scale, const double *matrix,
                     int stride, const double *in, int in_stride, double old_scale, double *out,
                     int out_stride);

static long threads;
static const void *sha256;
static Digest *digest;
static Product *product;

static void *find(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_NOW);
    void *routine = handle ? dlsym(handle, name) : NULL;
    if (!routine) {
        fprintf(stderr, "library_calls: %s\n", dlerror());
        exit(1);
    }
    return routine;
}

/* OpenSSL 3 looks the algorithm up again for each. */
static void *make_digests(void *unused) {
    unsigned char block[64] = {0};
    for (long i = 0; i < DIGESTS / threads; i++)
        if (!digest(block, sizeof block, block, NULL, sha256, NULL))
            abort();
    return unused;
}

/* OpenBLAS takes a buffer from its pool for each. */
static void *make_products(void *unused) {
    enum { BY_COLUMNS = 102, UPPER = 121 };
    double matrix[ORDER * ORDER];
    double out[ORDER] = {0};
    for (int i = 0; i < ORDER * ORDER; i++)
        matrix[i] = 1.0 / (i + 1);
    for (long i = 0; i < PRODUCTS / threads; i++)
        product(BY_COLUMNS, UPPER, ORDER, 1, matrix, ORDER, matrix, 1, 0, out, 1);
    return unused;
}

int main(int argc, char **argv) {
    threads = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (threads < 1 || threads > MOST_THREADS) {
        fputs("Usage: library_calls openssl_digest|openblas_small THREADS\n", stderr);
        return 2;
    }
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    if (strcmp(argv[1], "openssl_digest") == 0) {
        sha256 = ((DigestFinder *)find("libcrypto.so.3", "EVP_sha256"))();
        digest = (Digest *)find("libcrypto.so.3", "EVP_Digest");
    } else {
        product = (Product *)find("libopenblas.so.0", "cblas_dsymv");
    }
    pthread_t workers[MOST_THREADS];
    for (long i = 0; i < threads; i++)
        if (pthread_create(&workers[i], NULL, digest ? make_digests : make_products, NULL) != 0)
            return 1;
    for (long i = 0; i < threads; i++)
        pthread_join(workers[i], NULL);
    return 0;
}
