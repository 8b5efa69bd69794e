/*
 * texts.h
 *    The texts of one statement, compressed into a space of fixed size.
 */
#ifndef STATSX_OBSERVE_HISTORY_TEXTS_H
#define STATSX_OBSERVE_HISTORY_TEXTS_H

#include "lib/stringinfo.h"

/* About four times as much text fits. */
#define STATSX_TEXT_SPACE 6144

/* A plan's text has its planid, which is odd. */
#define STATSX_QUERY_TEXT 0
#define STATSX_CONTEXT_TEXT 2

typedef struct StatsxTexts
{
	uint32 used;
	char space[STATSX_TEXT_SPACE];
} StatsxTexts;

typedef struct StatsxPackedText StatsxPackedText;

/* Compresses it, and cuts it if it would still take more than so many bytes. */
extern StatsxPackedText *statsx_text_pack(uint64 id, const char *text, int length, int room);

/* These three raise no error.  The second is false if there is no room. */
extern bool statsx_texts_contain(const StatsxTexts *texts, uint64 id);
extern bool statsx_texts_add(StatsxTexts *texts, const StatsxPackedText *packed);

/* Removes the plan for which worth() is least; false if there is none. */
extern bool statsx_texts_drop_plan(StatsxTexts *texts, int64 (*worth)(uint64 id, const void *arg),
								   const void *arg);

/* NULL if there is none. */
extern StringInfo statsx_texts_read(const StatsxTexts *texts, uint64 id, bool *was_cut);

#endif
