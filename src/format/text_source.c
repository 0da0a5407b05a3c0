// Tells a model in text from other files, and reads it in the encodings that editors save.

#include "base/utf8.h"
#include "format/text_parser.h"
#include "format/text_syntax.h"

// How far to look for what only a binary file has, and for what every graph in text has.
enum { BINARY_HEAD = 64, TEXT_HEAD = 4096 };

static bool is_utf16(lnr_bytes bytes) {
    return bytes.size >= 2 &&
           (memcmp(bytes.data, "\xff\xfe", 2) == 0 || memcmp(bytes.data, "\xfe\xff", 2) == 0);
}

static bool starts_as_binary(lnr_bytes bytes) {
    for (size_t i = 0; i < bytes.size && i < BINARY_HEAD; i++) {
        if (bytes.data[i] < '\t' || (bytes.data[i] > '\r' && bytes.data[i] < ' ')) {
            return true;
        }
    }
    return false;
}

static bool has_arrow(lnr_lexer *lexer) {
    const uint8_t *first = lexer->token.text.data;
    while (!lnr_lexer_at(lexer, LNR_TOKEN_END) && lexer->token.text.data - first < TEXT_HEAD) {
        if (lnr_lexer_take(lexer).kind == LNR_TOKEN_ARROW) {
            return true;
        }
    }
    return false;
}

// A text with an early mistake should still be taken for one, to get a message that shows it.
bool lnr_text_is_model(lnr_bytes bytes) {
    if (bytes.size == 0 || is_utf16(bytes)) {
        return bytes.size > 0;
    }
    lnr_lexer lexer = lnr_lexer_begin("", bytes);
    if (lnr_lexer_accept(&lexer, '<')) {
        lnr_token key = lnr_lexer_take(&lexer);
        return lnr_word_find(lnr_model_words, key.text) || key.kind == LNR_TOKEN_END ||
               key.kind == '>' || lnr_lexer_at(&lexer, ':');
    }
    if (starts_as_binary(bytes) || !(lnr_lexer_at_name(&lexer) || lnr_lexer_at(&lexer, '('))) {
        return false;
    }
    return lnr_lexer_after(&lexer, lexer.token).kind == '(' || has_arrow(&lexer);
}

lnr_status *lnr_text_refuse(const char *name, lnr_bytes bytes) {
    if (starts_as_binary(bytes)) {
        return NULL;
    }
    lnr_text verdict = {0};
    lnr_writer unused = {0};
    lnr_text_append(&verdict, "%s is not an ONNX model, binary or in text", name);
    lnr_status *status =
        lnr_text_parse(verdict.exhausted ? name : verdict.characters, bytes, &unused);
    lnr_writer_release(&unused);
    lnr_text_release(&verdict);
    return status;
}

static uint32_t utf16_unit(lnr_bytes text, size_t offset) {
    bool big_endian = text.data[0] == 0xfe;
    return offset + 1 < text.size
               ? (uint32_t)text.data[offset + !big_endian] << 8 | text.data[offset + big_endian]
               : 0;
}

lnr_bytes lnr_text_as_utf8(lnr_bytes text, lnr_writer *converted) {
    if (!is_utf16(text)) {
        return text;
    }
    for (size_t offset = 0; offset + 1 < text.size; offset += 2) {
        uint32_t code = utf16_unit(text, offset), second = utf16_unit(text, offset + 2);
        if (code >> 10 == 0xd800 >> 10 && second >> 10 == 0xdc00 >> 10) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (second & 0x3ff));
            offset += 2;
        }
        char bytes[LNR_UTF8_MOST_BYTES];
        size_t size = lnr_utf8_encode(code >> 11 == 0xd800 >> 11 ? 0xfffd : code, bytes);
        lnr_write_raw(converted, bytes, size);
    }
    return lnr_writer_bytes(converted);
}
