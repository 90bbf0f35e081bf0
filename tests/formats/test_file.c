#include "formats/folder.h"
#include "support/scratch_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(maps_files_and_names_what_it_cannot)
{
    Bytes bytes;
    assert_string_equal(file_text(scratch_file("map/full", BYTES("content"))), "content");
    assert_int_equal(file_content(scratch_file("map/empty", BYTES(""))).size, 0);
    assert_fails(file_map(&bytes, test_arena(), scratch_path("map"), &err), GOPT_INVALID,
                 "map: cannot read: Is a directory");
    assert_fails(file_map(&bytes, test_arena(), scratch_path("absent"), &err), GOPT_INVALID,
                 "absent: cannot read: No such file");
}

TEST(reads_a_pipe)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], "piped", 5), 5);
    close(ends[1]);
    assert_string_equal(file_text(arena_printf(test_arena(), "/dev/fd/%d", ends[0])), "piped");
    close(ends[0]);
}

TEST(writes_into_a_pipe_instead_of_replacing_it)
{
    const char *path = scratch_path("fifo");
    assert_int_equal(mkfifo(path, 0600), 0);
    int reader = open(path, O_RDONLY | O_NONBLOCK);
    assert_ok(file_write(path, BYTES("piped"), test_arena(), &err));
    char got[8] = "";
    assert_int_equal(read(reader, got, sizeof got), 5);
    assert_string_equal(got, "piped");
    assert_true(path_is_stream(path));
    close(reader);
}

TEST(an_abandoned_output_leaves_no_trace)
{
    const char *path = scratch_file("abandoned/file", BYTES("old"));
    Arena *arena = arena_child(test_arena());
    Output *output;
    assert_ok(output_open(&output, arena, path, &err));
    output_write(output, "new", 3);
    arena_free(arena);
    assert_string_equal(file_text(path), "old");
    assert_string_equal(folder_text(scratch_path("abandoned")), "file");
}

TEST(a_full_disk_keeps_the_old_file)
{
    const char *path = scratch_file("full/file", BYTES("old"));
    Error failure;
    limit_file_size(4);
    Status status = file_write(path, BYTES("more than fits"), test_arena(), &failure);
    limit_file_size(0);
    assert_int_equal(status, GOPT_INVALID);
    assert_contains(failure.message, "file: cannot write");
    assert_string_equal(file_text(path), "old");
    assert_string_equal(folder_text(scratch_path("full")), "file");
}

TEST(replacing_keeps_the_mode_the_link_and_an_open_mapping)
{
    const char *path = scratch_file("link/target", BYTES("old")), *link = scratch_path("link/link");
    Bytes mapped = file_content(path);
    assert_int_equal(chmod(path, 0640), 0);
    assert_int_equal(symlink("target", link), 0);
    assert_ok(file_write(link, BYTES("newer"), test_arena(), &err));

    struct stat info;
    assert_int_equal(stat(path, &info), 0);
    assert_int_equal(info.st_mode & 0777, 0640);
    assert_string_equal(file_text(path), "newer");
    assert_bytes_equal(mapped, BYTES("old"));
}

TEST(writes_through_a_dangling_link)
{
    assert_int_equal(symlink("to-be", scratch_path("dangling")), 0);
    scratch_file("dangling", BYTES("made"));
    assert_string_equal(file_text(scratch_path("to-be")), "made");
}

TEST(refuses_places_that_cannot_hold_a_file)
{
    const char *file = scratch_file("places/file", BYTES("x"));
    Arena *arena = test_arena();
    assert_fails(output_check(scratch_path("places"), arena, &err), GOPT_INVALID, "Is a directory");
    assert_fails(output_check(scratch_path("places/no/file"), arena, &err), GOPT_INVALID, "No such file");
    assert_fails(output_check(scratch_path("places/file/x"), arena, &err), GOPT_INVALID, "Not a directory");
    assert_fails(folder_make(file, arena, &err), GOPT_INVALID, "Not a directory");
    assert_ok(output_check(scratch_path("places/new"), arena, &err));
    assert_string_equal(folder_text(scratch_path("places")), "file");
}

TEST(takes_paths_apart)
{
    assert_string_equal(path_folder("a/b/c", test_arena()), "a/b");
    assert_string_equal(path_folder("/c", test_arena()), "/");
    assert_string_equal(path_folder("c", test_arena()), ".");
    assert_string_equal(path_join("a/", "b", test_arena()), "a/b");
    assert_true(path_ends_with("MODEL.ONNX", ".onnx"));
    assert_true(path_is_within("/a/b", "/a"));
    assert_false(path_is_within("/ab", "/a"));
}

TEST(copies_what_links_point_at_and_stops_at_a_loop)
{
    scratch_file("tree/inner/blob", BYTES("weights"));
    assert_int_equal(symlink("inner/blob", scratch_path("tree/link")), 0);
    scratch_copy("tree-copy", scratch_path("tree"));
    scratch_file("tree-copy/inner/blob", BYTES("changed"));
    assert_string_equal(file_text(scratch_path("tree-copy/link")), "weights");

    assert_int_equal(symlink("..", scratch_path("tree/inner/up")), 0);
    assert_fails(tree_copy(scratch_path("tree"), scratch_path("endless"), test_arena(), &err), GOPT_INVALID,
                 "nest more than");
}

RUN_TESTS(cmocka_unit_test(maps_files_and_names_what_it_cannot), cmocka_unit_test(reads_a_pipe),
          cmocka_unit_test(writes_into_a_pipe_instead_of_replacing_it),
          cmocka_unit_test(an_abandoned_output_leaves_no_trace),
          cmocka_unit_test(a_full_disk_keeps_the_old_file),
          cmocka_unit_test(replacing_keeps_the_mode_the_link_and_an_open_mapping),
          cmocka_unit_test(writes_through_a_dangling_link),
          cmocka_unit_test(refuses_places_that_cannot_hold_a_file), cmocka_unit_test(takes_paths_apart),
          cmocka_unit_test(copies_what_links_point_at_and_stops_at_a_loop))
