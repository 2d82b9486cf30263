/* A five-point stencil over 256 MB, by OpenMP. */
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 4096, ROUNDS = 100 };

typedef double Row[SIDE];

int main(void) {
    static Row grids[2][SIDE];
#pragma omp parallel for
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            grids[0][y][x] = grids[1][y][x] = x ^ y;
    for (int round = 0; round < ROUNDS; round++) {
        Row *from = grids[round % 2];
        Row *to = grids[1 - round % 2];
#pragma omp parallel for
        for (int y = 1; y < SIDE - 1; y++)
            for (int x = 1; x < SIDE - 1; x++)
                to[y][x] = (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]) / 4;
    }
    printf("%g\n", grids[0][SIDE / 2][SIDE / 2]);
    return EXIT_SUCCESS;
}
