/* Device code for the decoder's tests. */
static float horner(float x, int terms)
{
    float sum = 0;
    for (int i = terms; i > 0; i--)
        sum = sum * x + (float)i;
    return sum;
}

__attribute__((overloadable, noinline)) float damp(float x)
{
    return x * 0.5f + 3;
}

kernel void scale(global float *data, float factor)
{
    int i = __builtin_amdgcn_workitem_id_x();
    data[i] = damp(data[i]) * factor;
}

kernel void series(global float *data, int terms)
{
    int i = __builtin_amdgcn_workitem_id_x();
    if (data[i] > 0)
        data[i] = horner(data[i], terms);
}
