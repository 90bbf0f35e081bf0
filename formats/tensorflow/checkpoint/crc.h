/* CRC-32C, masked as checkpoints store it. */
#ifndef FORMATS_TENSORFLOW_CHECKPOINT_CRC_H
#define FORMATS_TENSORFLOW_CHECKPOINT_CRC_H

#include "formats/file.h"

typedef struct {
    uint32_t steps[8][256]; /* steps[n][b]: the effect of byte b with n more bytes to go */
} Crc;

const Crc *crc_new(Arena *arena);
uint32_t crc_masked(const Crc *crc, Bytes bytes);
bool crc_matches(const Crc *crc, Bytes bytes, uint64_t stored);

#endif
