#include "formats/tensorflow/container.h"

#include "formats/protobuf/message.h"
#include "formats/tensorflow/graphdef.h"

#pragma weak graphdef_import
#pragma weak graphdef_export

Status container_read(Model *model, FileType type, Bytes file, const char *path, Error *err)
{
    if (type.kind != FILE_GRAPH_DEF || type.is_text)
        return FAIL(err, GOPT_UNSUPPORTED, "%s is not a binary GraphDef", path_leaf(path));
    ProtobufCMessage *def;
    TRY(message_unpack(&def, &tf__graph_def__descriptor, file, model->arena, err));
    return graphdef_import(model, (Tf__GraphDef *)def, NULL, err);
}

Status container_write(const Model *model, FileType type, const char *path, Arena *scratch, Error *err)
{
    if (type.kind != FILE_GRAPH_DEF || type.is_text)
        return FAIL(err, GOPT_UNSUPPORTED, "%s is not a binary GraphDef", path);
    Tf__GraphDef *def;
    Output *output;
    TRY(graphdef_export(&def, model, scratch, err));
    TRY(output_open(&output, scratch, path, err));
    TRY(message_write(&def->base, output, err));
    return output_commit(output, err);
}
