export function digest(seed: number): number {
    for (let i = 0; i < 1000000; i++) seed = (seed * 33) ^ i;
    return seed;
}
