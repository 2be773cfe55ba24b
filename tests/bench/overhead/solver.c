/* usage: solver SWEEPS. Jacobi relaxation of a heated plate, with OpenMP. */
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 1000 };

static double plates[2][SIDE][SIDE];

int main(int argc, char **argv)
{
    int sweeps = argc > 1 ? atoi(argv[1]) : 1;
    for (int x = 0; x < SIDE; x++)
        plates[0][0][x] = plates[1][0][x] = 100;
    for (int sweep = 0; sweep < sweeps; sweep++) {
        double(*from)[SIDE] = plates[sweep % 2];
        double(*to)[SIDE] = plates[(sweep + 1) % 2];
#pragma omp parallel for
        for (int y = 1; y < SIDE - 1; y++) {
            for (int x = 1; x < SIDE - 1; x++)
                to[y][x] =
                    1 + (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]) / 4;
        }
    }
    printf("%f\n", plates[0][1][SIDE / 2]);
    return 0;
}
