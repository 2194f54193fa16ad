#pragma once

#define ROUNDS 10

extern volatile unsigned long sink;
void elsewhere(void);
