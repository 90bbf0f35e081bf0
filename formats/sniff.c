#include "formats/sniff.h"

#include "formats/protobuf/wire.h"

#include <ctype.h>
#include <string.h>

#define FROM_PYTORCH "load it in PyTorch and export it with torch.onnx.export()"
#define FROM_KERAS "load it in Keras and call model.export(\"folder\") to get a SavedModel"
#define FROM_SOURCE "give the ONNX or TensorFlow model that it was converted from"
#define UNPACK "unpack it and give the model inside"
#define CHECKPOINT                                                                                           \
    "part of a checkpoint, which has weights and no graph; give the .meta file or SavedModel folder"
#define WEB_PAGE "a web page or XML file, not a model; if it was downloaded, use the link to the raw file"

enum { HEAD_SIZE = 4096, ARCHIVE_INDEX_SIZE = 1 << 20, ANYWHERE = -1, AT_END = -2 };

typedef struct {
    int offset;
    const char *magic;
    size_t size;
    const char *advice;
} Mark;

#define MARK(offset, magic, advice)                                                                          \
    {                                                                                                        \
        offset, magic, sizeof(magic) - 1, advice                                                             \
    }

static const Mark binary_marks[] = {
    MARK(4, "TFL3",
         "a TensorFlow Lite model; " FROM_SOURCE ", or convert it with `tf2onnx.convert --tflite`"),
    MARK(4, "ORTM", "a model in ONNX Runtime's own format; " FROM_SOURCE),
    MARK(4, "ET12", "an ExecuTorch program; export the PyTorch model with torch.onnx.export() instead"),
    MARK(0, "GGUF", "a GGUF file, which has weights and no graph; export the original model to ONNX"),
    MARK(0, "\x89HDF\r\n", "an HDF5 file, such as a Keras .h5 model; " FROM_KERAS),
    MARK(2, "\x8a\x0a\x6c\xfc\x9c\x46", "a PyTorch checkpoint; " FROM_PYTORCH),
    MARK(0, "\x80\x02", "a Python pickle; if it holds a PyTorch model, " FROM_PYTORCH),
    MARK(0, "\x80\x03", "a Python pickle; if it holds a PyTorch model, " FROM_PYTORCH),
    MARK(0, "\x80\x04\x95", "a Python pickle; if it holds a PyTorch model, " FROM_PYTORCH),
    MARK(0, "\x80\x05\x95", "a Python pickle; if it holds a PyTorch model, " FROM_PYTORCH),
    MARK(0, "\x93NUMPY", "a NumPy array, not a model; pass it with --input NAME=FILE"),
    MARK(0, "\x1f\x8b", "compressed with gzip; " UNPACK),
    MARK(0, "BZh", "compressed with bzip2; " UNPACK),
    MARK(0, "\xfd\x37zXZ", "compressed with xz; " UNPACK),
    MARK(0, "\x28\xb5\x2f\xfd", "compressed with zstd; " UNPACK),
    MARK(0, "7z\xbc\xaf", "a 7-Zip archive; " UNPACK),
    MARK(257, "ustar", "a tar archive; " UNPACK),
    MARK(0, "\x89PNG", "an image, not a model"),
    MARK(0, "\xff\xd8\xff", "an image, not a model"),
    MARK(0, "\xff\xfe", "text in UTF-16; save it as UTF-8"),
    MARK(0, "\xfe\xff", "text in UTF-16; save it as UTF-8"),
    MARK(AT_END, "\x57\xfb\x80\x8b\x24\x75\x47\xdb", CHECKPOINT),
    {0},
};

/* Before the protobuf formats are tried: the size that such a file starts with may look like a field. */
static const Mark safetensors_marks[] = {
    MARK(4, "\0\0\0\0{\"", "a safetensors file, which has weights and no graph; " FROM_PYTORCH),
    {0},
};

/* Names in a zip archive's index. */
static const Mark zip_marks[] = {
    MARK(ANYWHERE, "model.weights.", "a Keras archive; " FROM_KERAS),
    MARK(ANYWHERE, "data.pkl", "a PyTorch checkpoint or TorchScript model; " FROM_PYTORCH),
    MARK(ANYWHERE, "archive_format", "a program from torch.export; " FROM_PYTORCH),
    MARK(ANYWHERE, "serialized_exported_program", "a program from torch.export; " FROM_PYTORCH),
    MARK(ANYWHERE, ".npy", "an archive of NumPy arrays, not a model"),
    MARK(0, "", "a zip archive; " UNPACK),
    {0},
};

static const Mark pointer_marks[] = {
    MARK(0, "version https://", "a Git LFS pointer, not the file itself; fetch that with `git lfs pull`"),
    MARK(0, "/annex/objects/", "a git-annex pointer, not the file itself; fetch that with `git annex get`"),
    {0},
};

static const Mark text_marks[] = {
    MARK(ANYWHERE, "ir_version", "an ONNX model as text; convert it to a binary file with onnx.save()"),
    MARK(ANYWHERE, "<net ", "an OpenVINO model; " FROM_SOURCE),
    MARK(0, "<", WEB_PAGE),
    MARK(0, "model_checkpoint_path", CHECKPOINT),
    MARK(0, "item {", "a label map, not a model; give the frozen graph or SavedModel folder"),
    MARK(ANYWHERE, "layer {", "a Caffe model; convert it to ONNX first"),
    MARK(ANYWHERE, "\"modelTopology\"", "a TensorFlow.js model; " FROM_SOURCE),
    MARK(0, "{", "JSON, not a model; give a .onnx, .pb, .pbtxt or .meta file or a SavedModel folder"),
    {0},
};

/* The words that a text file may start with. */
static const struct {
    const char *word;
    FileKind kind;
} first_words[] = {
    {"graphopt", FILE_TEXT_FORM},
    {"node", FILE_GRAPH_DEF},
    {"library", FILE_GRAPH_DEF},
    {"versions", FILE_GRAPH_DEF},
    {"version", FILE_GRAPH_DEF},
    {"debug_info", FILE_GRAPH_DEF},
    {"meta_info_def", FILE_META_GRAPH},
    {"graph_def", FILE_META_GRAPH},
    {"saver_def", FILE_META_GRAPH},
    {"collection_def", FILE_META_GRAPH},
    {"signature_def", FILE_META_GRAPH},
    {"meta_graphs", FILE_SAVED_MODEL},
    {"saved_model_schema_version", FILE_SAVED_MODEL},
};

static Bytes head_of(Bytes file)
{
    return bytes_take(&file, HEAD_SIZE);
}

static bool has_mark(Bytes file, const Mark *mark)
{
    if (mark->size > file.size)
        return false;
    if (mark->offset == ANYWHERE)
        return memmem(file.data, file.size, mark->magic, mark->size);
    size_t last = file.size - mark->size, offset = mark->offset == AT_END ? last : (size_t)mark->offset;
    return offset <= last && memcmp(file.data + offset, mark->magic, mark->size) == 0;
}

static const char *advice_for(Bytes file, const Mark *marks)
{
    while (marks->magic && !has_mark(file, marks))
        marks++;
    return marks->advice;
}

/* Every binary model has a control character among its first tags. */
static bool is_text(Bytes file)
{
    Bytes head = head_of(file);
    for (size_t i = 0; i < head.size; i++)
        if (head.data[i] < ' ' && !isspace(head.data[i]))
            return false;
    return true;
}

static Bytes past_comments(Bytes text)
{
    if (bytes_start_with(text, BYTE_ORDER_MARK))
        bytes_take(&text, 3);
    for (bool in_comment = false; text.size; bytes_take(&text, 1)) {
        uint8_t c = text.data[0];
        in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
        if (!in_comment && !isspace(c))
            break;
    }
    return text;
}

static bool sniff_text(FileKind *kind, Bytes text)
{
    size_t length = 0;
    while (length < text.size && (isalnum(text.data[length]) || text.data[length] == '_'))
        length++;
    for (int i = 0; i < COUNT_OF(first_words); i++) {
        if (strlen(first_words[i].word) == length && bytes_start_with(text, first_words[i].word)) {
            *kind = first_words[i].kind;
            return true;
        }
    }
    return false;
}

static bool starts_a_message(Bytes payload)
{
    return payload.size && (payload.data[0] == 0x0a || payload.data[0] == 0x12);
}

/* Field 2 of a NodeDef is the op's name. In a MetaInfoDef it is a message, and a FunctionDef has none. */
static bool is_node_def(Bytes message)
{
    Bytes op = wire_find(message, 2).payload;
    return op.size && isgraph(op.data[0]);
}

static bool is_meta_graph(const WireField *first, Bytes file)
{
    if (first->number == 2)
        return is_node_def(wire_find(first->payload, 1).payload);
    if (is_node_def(first->payload))
        return false;
    WireField inner;
    Bytes meta_info = first->payload;
    wire_field(&meta_info, &inner);
    return inner.number > 1 || starts_a_message(wire_find(first->payload, 2).payload) ||
           is_node_def(wire_find(wire_find(file, 2).payload, 1).payload);
}

/* Each format's version is its first field. Writers may leave it out. */
static bool is_version(const WireField *field)
{
    return field->number == 1 && field->type == WIRE_VARINT && field->value < 100;
}

static bool is_saved_model(const WireField *first, Bytes meta_graph)
{
    if (is_version(first))
        return first->value == 1 && starts_a_message(meta_graph);
    return first->number == 2 && is_node_def(wire_find(wire_find(meta_graph, 2).payload, 1).payload);
}

/* Without a version it starts with its graph, which is field 7, or with a string such as its producer's name.
 */
static bool is_onnx(const WireField *first, Bytes file)
{
    return is_version(first) ||
           (first->number > 1 && (first->number == 7 || !starts_a_message(first->payload)) &&
            starts_a_message(wire_find(file, 7).payload));
}

/* It starts with a node, its library or its versions. */
static bool is_graph_def(const WireField *first)
{
    if (first->number == 4)
        return bytes_start_with(first->payload, "\x08");
    return first->number <= 2 && (!first->payload.size || starts_a_message(first->payload));
}

static bool sniff_binary(FileKind *kind, Bytes file)
{
    WireField first, second = wire_find(file, 2);
    Bytes rest = file;
    if (wire_field(&rest, &first) == WIRE_MALFORMED || (first.type != WIRE_SIZED && !is_version(&first)) ||
        (second.number && second.type != WIRE_SIZED))
        return false;

    if (is_saved_model(&first, second.payload))
        *kind = FILE_SAVED_MODEL;
    else if (is_onnx(&first, file))
        *kind = FILE_ONNX;
    else if (first.number <= 2 && is_meta_graph(&first, file))
        *kind = FILE_META_GRAPH;
    else
        *kind = FILE_GRAPH_DEF;
    return *kind != FILE_GRAPH_DEF || is_graph_def(&first);
}

static const char *advice_for_binary(Bytes file)
{
    if (bytes_start_with(file, "PK\3\4")) {
        bytes_take(&file, file.size > ARCHIVE_INDEX_SIZE ? file.size - ARCHIVE_INDEX_SIZE : 0);
        return advice_for(file, zip_marks);
    }
    if (bytes_start_with(file, "\x08") && wire_find(file, 2).number && wire_find(file, 2).type == WIRE_VARINT)
        return "a lone ONNX tensor or some other protobuf message, not a model";
    return advice_for(file, binary_marks);
}

static const char *advice_for_name(const char *path)
{
    if (path_ends_with(path, ".data") || path_ends_with(path, ".onnx_data"))
        return "the weights of a model; give the .onnx file beside it";
    if (strcmp(path_leaf(path), "keras_metadata.pb") == 0 || strcmp(path_leaf(path), "fingerprint.pb") == 0)
        return "part of a SavedModel; give the folder that holds it";
    return NULL;
}

const char *file_pointer_advice(Bytes file)
{
    return advice_for(file, pointer_marks);
}

Status file_sniff(FileType *out, Bytes file, const char *path, Error *err)
{
    if (file.size == 0)
        return FAIL(err, GOPT_INVALID, "the file is empty");
    if (file_pointer_advice(file))
        return FAIL(err, GOPT_INVALID, "%s", file_pointer_advice(file));
    /* A shard is raw numbers, which may start like anything. */
    const char *advice =
        strstr(path_leaf(path), ".data-0") ? CHECKPOINT : advice_for(file, safetensors_marks);
    out->is_text = is_text(file);
    if (out->is_text) {
        Bytes text = past_comments(file);
        if (sniff_text(&out->kind, text))
            return GOPT_OK;
        advice = text.size ? advice_for(head_of(text), text_marks)
                           : "the file is empty, or truncated at its start";
    } else if (!advice && sniff_binary(&out->kind, file)) {
        return GOPT_OK;
    }
    advice = advice ? advice : advice_for_name(path);
    advice = advice ? advice : advice_for_binary(file);
    return FAIL(err, GOPT_INVALID, "%s", advice ? advice : "not an ONNX or TensorFlow model");
}
