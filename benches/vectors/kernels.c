/* Numeric and image loops. Nothing is `restrict`, and no length is known, unless the algorithm fixes it. */
#include <stdlib.h>

#include "kernels.h"

KERNEL(saxpy, float *y, const float *x, const float *unused, int n) {
    float a = 1.0f / n;
    for (int i = 0; i < n; i++) y[i] += a * x[i];
}

KERNEL(polynomial, double *y, const double *x, const double *unused, size_t n) {
    for (size_t i = 0; i < n; i++) y[i] = ((0.25 * x[i] - 1.5) * x[i] + 2.0) * x[i] + 0.125;
}

KERNEL(matrix_product, float *c, const float *a, const float *b, int n) {
    int side = n / 64;
    for (int i = 0; i < side; i++) {
        for (int k = 0; k < side; k++) {
            for (int j = 0; j < side; j++) c[i * side + j] += a[i * side + k] * b[k * side + j];
        }
    }
}

KERNEL(jacobi, double *next, const double *grid, const double *unused, int n) {
    int width = n / 32;
    for (int y = 1; y < 31; y++) {
        for (int x = 1; x < width - 1; x++) {
            int at = y * width + x;
            next[at] = 0.25 * (grid[at - 1] + grid[at + 1] + grid[at - width] + grid[at + width]);
        }
    }
}

KERNEL(complex_product, float *z, const float *x, const float *y, int n) {
    for (int i = 0; i < n / 2; i++) {
        float a = x[2 * i], b = x[2 * i + 1], c = y[2 * i], d = y[2 * i + 1];
        z[2 * i] = a * c - b * d, z[2 * i + 1] = a * d + b * c;
    }
}

KERNEL(dot_product, int32_t *result, const int16_t *a, const int16_t *b, unsigned n) {
    uint32_t sum = 0;
    for (unsigned i = 0; i < n; i++) sum += a[i] * b[i];
    *result = sum;
}

KERNEL(extremes, int32_t *result, const int32_t *values, const int32_t *unused, size_t n) {
    int32_t least = INT32_MAX, most = INT32_MIN;
    for (const int32_t *end = values + n; values < end; values++) {
        if (*values < least) least = *values;
        if (*values > most) most = *values;
    }
    result[0] = least, result[1] = most;
}

KERNEL(count_letters, size_t *result, const char *text, const char *unused, size_t n) {
    size_t count = 0;
    for (size_t i = 0; i < n; i++) count += text[i] >= 'a' && text[i] <= 'z';
    *result = count;
}

KERNEL(mix_audio, int16_t *out, const int16_t *a, const int16_t *b, int n) {
    while (n--) {
        int sample = (*a++ * 3 >> 2) + *b++;
        *out++ = sample > 32767 ? 32767 : sample < -32768 ? -32768 : sample;
    }
}

KERNEL(quantize, int8_t *out, const float *in, const float *unused, int n) {
    for (int i = 0; i < n; i++) {
        int level = (int)(in[i] * 40.0f);
        out[i] = level < -128 ? -128 : level > 127 ? 127 : level;
    }
}

KERNEL(hash, uint32_t *out, const uint32_t *keys, const uint32_t *unused, unsigned n) {
    for (unsigned i = 0; i < n; i++) {
        uint32_t h = keys[i] + i;
        h = (h ^ h >> 16) * 0x85ebca6bu;
        out[i] = h ^ h >> 13;
    }
}

KERNEL(block_distance, int *sums, const uint8_t *a, const uint8_t *b, int n) {
    for (int block = 0; block < n / 256; block++) {
        int sum = 0;
        for (int y = 0; y < 16; y++) {
            for (int x = 0; x < 16; x++) sum += abs(a[y * (n / 16) + 16 * block + x] - b[y * (n / 16) + 16 * block + x]);
        }
        sums[block] = sum;
    }
}

KERNEL(cross_fade, uint8_t *out, const uint8_t *a, const uint8_t *b, int n) {
    uint8_t alpha = n / 41;
    for (int i = 0; i < n; i++) out[i] = (a[i] * alpha + b[i] * (255 - alpha)) / 255;
}

KERNEL(grey, uint8_t *out, const uint8_t *rgb, const uint8_t *unused, int n) {
    for (int i = 0; i < n; i++) out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

KERNEL(sobel, uint8_t *out, const uint8_t *in, const uint8_t *unused, int n) {
    int width = n / 8;
    for (int y = 1; y < 7; y++) {
        const uint8_t *up = in + (y - 1) * width, *row = up + width, *down = row + width;
        for (int x = 1; x < width - 1; x++) {
            int across = up[x + 1] + 2 * row[x + 1] + down[x + 1] - up[x - 1] - 2 * row[x - 1] - down[x - 1];
            int along = down[x - 1] + 2 * down[x] + down[x + 1] - up[x - 1] - 2 * up[x] - up[x + 1];
            int strength = abs(across) + abs(along);
            out[y * width + x] = strength > 255 ? 255 : strength;
        }
    }
}

KERNEL(chroma_key, uint32_t *out, const uint32_t *front, const uint32_t *back, int n) {
    for (int i = 0; i < n; i++) {
        uint32_t pixel = front[i], behind = back[i];
        int red = pixel & 255, green = pixel >> 8 & 255, blue = pixel >> 16 & 255;
        out[i] = green > red + 16 && green > blue + 16 ? behind : pixel;
    }
}
