#include "support/scratch_files.h"

#include "formats/folder.h"

#include <signal.h>
#include <sys/resource.h>

const char *scratch_file(const char *name, Bytes content)
{
    const char *path = scratch_path(name);
    assert_ok(folder_make(path_folder(path, test_arena()), test_arena(), &err));
    assert_ok(file_write(path, content, test_arena(), &err));
    return path;
}

const char *scratch_copy(const char *name, const char *original)
{
    assert_ok(tree_copy(original, scratch_path(name), test_arena(), &err));
    return scratch_path(name);
}

Bytes file_content(const char *path)
{
    Bytes content;
    assert_ok(file_map(&content, test_arena(), path, &err));
    return content;
}

const char *file_text(const char *path)
{
    Bytes content = file_content(path);
    return arena_string(test_arena(), (const char *)content.data, content.size);
}

const char *folder_text(const char *path)
{
    FolderEntries names;
    assert_ok(folder_list(&names, path, test_arena(), &err));
    Text text = {.arena = test_arena()};
    EACH (name, names)
        text_printf(&text, "%s%s", text.length ? " " : "", *name);
    return text.length ? text.chars : "";
}

void assert_bytes_equal(Bytes actual, Bytes expected)
{
    assert_int_equal(actual.size, expected.size);
    assert_memory_equal(actual.data, expected.data, expected.size);
}

void limit_file_size(size_t bytes)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = bytes ? bytes : limit.rlim_max;
    (void)signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}
