/* Checked access to the fields of one record. A missing or absurd field marks the record as
 * damaged and reads as a harmless value, so that a caller checks once, before it uses any. */
#pragma once

#include "base/base.h"

#define FIELD_MAX 0x1p62 /* anything beyond has wrapped round from below zero */

struct fields {
    const json_t *record;
    bool damaged;
};

const char *field_text(struct fields *fields, const char *key);
double field_number(struct fields *fields, const char *key, double min, double max);
double field_amount(struct fields *fields, const char *key); /* from 0 to FIELD_MAX */

/* These read a missing field or null as NULL or 0. */
const char *field_optional_text(struct fields *fields, const char *key);
double field_optional_amount(struct fields *fields, const char *key);
uint64_t field_optional_address(struct fields *fields, const char *key); /* a number or "0x..." */
