/*
 * texts.c
 *    Packed texts lie one after the other, unaligned, so a header is read by copying it.
 */
#include "postgres.h"

#include "common/pg_lzcompress.h"
#include "mb/pg_wchar.h"

#include "observe/history/texts.h"

/* No text compresses better than this, to speak of. */
#define BEST_RATIO 12

typedef struct Header
{
	uint64 id;
	int32 length;
	int16 size; /* of the data, which is not compressed if this equals length */
	bool was_cut;
} Header;

struct StatsxPackedText
{
	Header header;
	char data[FLEXIBLE_ARRAY_MEMBER];
};

StatsxPackedText *
statsx_text_pack(uint64 id, const char *text, int length, int room)
{
	int kept = length <= room * BEST_RATIO ? length : pg_mbcliplen(text, length, room * BEST_RATIO);
	StatsxPackedText *packed = palloc0(sizeof(Header) + PGLZ_MAX_OUTPUT(kept));
	int size;

	while ((size = pglz_compress(text, kept, packed->data, PGLZ_strategy_default)) > room ||
		   (size < 0 && kept > room))
		kept = pg_mbcliplen(text, kept, kept / 4 * 3);
	if (size < 0)
		memcpy(packed->data, text, size = kept);
	packed->header = (Header){id, kept, (int16) size, kept < length};
	return packed;
}

/* Reads the header at *offset and moves past its text; false at the end. */
static bool
next_text(const StatsxTexts *texts, uint32 *offset, Header *header)
{
	if (*offset >= texts->used)
		return false;
	memcpy(header, texts->space + *offset, sizeof(Header));
	*offset += sizeof(Header) + header->size;
	return true;
}

/* Where the text ends; 0 if there is none. */
static uint32
find_end(const StatsxTexts *texts, uint64 id, Header *header)
{
	uint32 offset = 0;

	while (next_text(texts, &offset, header))
		if (header->id == id)
			return offset;
	return 0;
}

bool
statsx_texts_contain(const StatsxTexts *texts, uint64 id)
{
	Header header;

	return find_end(texts, id, &header) > 0;
}

bool
statsx_texts_add(StatsxTexts *texts, const StatsxPackedText *packed)
{
	uint32 size = sizeof(Header) + packed->header.size;

	if (statsx_texts_contain(texts, packed->header.id))
		return true;
	if (texts->used + size > STATSX_TEXT_SPACE)
		return false;
	memcpy(texts->space + texts->used, packed, size);
	texts->used += size;
	return true;
}

bool
statsx_texts_drop_plan(StatsxTexts *texts, int64 (*worth)(uint64 id, const void *arg),
					   const void *arg)
{
	int64 least = PG_INT64_MAX;
	uint32 offset = 0;
	uint32 end = 0;
	uint32 size = 0;
	Header header;

	while (next_text(texts, &offset, &header))
		if (header.id % 2 == 1 && worth(header.id, arg) < least)
		{
			least = worth(header.id, arg);
			end = offset;
			size = sizeof(Header) + header.size;
		}
	memmove(texts->space + end - size, texts->space + end, texts->used - end);
	texts->used -= size;
	return size > 0;
}

StringInfo
statsx_texts_read(const StatsxTexts *texts, uint64 id, bool *was_cut)
{
	Header header;
	uint32 end = find_end(texts, id, &header);
	const char *data;
	StringInfo text;

	if (end == 0)
		return NULL;
	data = texts->space + end - header.size;
	text = makeStringInfo();
	enlargeStringInfo(text, header.length);
	if (header.size == header.length)
		memcpy(text->data, data, header.length);
	else if (pglz_decompress(data, header.size, text->data, header.length, true) < 0)
		return NULL;
	text->len = header.length;
	text->data[text->len] = '\0';
	*was_cut = header.was_cut;
	return text;
}
