/* Files that tests make and look at. */
#ifndef TESTS_SUPPORT_SCRATCH_FILES_H
#define TESTS_SUPPORT_SCRATCH_FILES_H

#include "formats/file.h"
#include "support/testing.h"

/* A string literal, which may hold NULs. */
#define BYTES(literal) ((Bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

const char *scratch_file(const char *name, Bytes content); /* gives its path; makes its folder */
const char *scratch_copy(const char *name, const char *original);
Bytes file_content(const char *path);
const char *file_text(const char *path);
const char *folder_text(const char *path); /* its entries, sorted, with a space between them */
void assert_bytes_equal(Bytes actual, Bytes expected);

/* Makes writing past `bytes` fail as it does on a full disk; 0 ends that. */
void limit_file_size(size_t bytes);

#endif
