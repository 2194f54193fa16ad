<?php
// truth.php run|measure SECONDS: as python/truth.py. `prepare` runs alone, and `audit` beside a wait that outlasts it.
const PREPARE = 1500000, AUDIT = 2200000, WAIT_US = 35000;

function prepare($steps)
{
    for ($total = 0; $steps--;) $total += $steps ^ 5; // mark: prepare
    return $total;
}

class Auditor
{
    function audit($steps)
    {
        for ($total = 0; $steps--;) $total += $steps ^ 5;
        return $total;
    }
}

function serve()
{
    while (fread(STDIN, 1)) {
        usleep(WAIT_US);
        echo '.';
    }
}

if ($argv[1] == 'serve') exit(serve());
$helper = proc_open([PHP_BINARY, __FILE__, 'serve'], [['socket'], ['socket']], $links);
$round = function ($prepared, $audited) use ($links) {
    array_map('prepare', [$prepared]);
    fwrite($links[0], '?');
    (new Auditor)->audit($audited);
    fread($links[1], 1);
};
$variants = array_slice([[PREPARE, AUDIT], [PREPARE / 2, AUDIT], [PREPARE, AUDIT / 2]], 0, $argv[1] == 'run' ? 1 : 3);
$times = [0, 0, 0];
for ($end = microtime(true) + $argv[2]; microtime(true) < $end;) {
    foreach ($variants as $i => $variant) {
        $times[$i] -= microtime(true);
        $round(...$variant);
        $times[$i] += microtime(true);
    }
}
printf("%.1f %.1f\n", 100 * (1 - $times[1] / $times[0]), 100 * (1 - $times[2] / $times[0]));
