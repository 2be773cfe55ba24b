/* An OpenMP loop whose later rows are longer, so that equal numbers of rows are unequal work. */
enum { ROWS = 30000 };

static volatile unsigned sums[ROWS];

int main(void)
{
#pragma omp parallel for schedule(static)
    for (unsigned row = 0; row < ROWS; row++) {
        unsigned sum = 0;
        for (unsigned column = 0; column < row; column++)
            sum = sum * 31 + (sum >> 7) + column;
        sums[row] = sum;
    }
}
