/* Redis: arrays of RESP, and inline commands. */
#include "daemon/protocols/protocol.h"
#include "daemon/protocols/words.h"

static struct words commands = {
    .text = "ACL APPEND ASKING AUTH BF.ADD BF.EXISTS BGREWRITEAOF BGSAVE BITCOUNT BITFIELD BITFIELD_RO "
            "BITOP BITPOS BLMOVE BLMPOP BLPOP BRPOP BRPOPLPUSH BZMPOP BZPOPMAX BZPOPMIN CLIENT CLUSTER "
            "COMMAND CONFIG COPY DBSIZE DEBUG DECR DECRBY DEL DISCARD DUMP ECHO EVAL EVALSHA EVALSHA_RO "
            "EVAL_RO EXEC EXISTS EXPIRE EXPIREAT EXPIRETIME FAILOVER FCALL FCALL_RO FLUSHALL FLUSHDB "
            "FT.AGGREGATE FT.SEARCH FUNCTION GEOADD GEODIST GEOHASH GEOPOS GEORADIUS GEORADIUSBYMEMBER "
            "GEORADIUSBYMEMBER_RO GEORADIUS_RO GEOSEARCH GEOSEARCHSTORE GET GETBIT GETDEL GETEX GETRANGE "
            "GETSET HDEL HELLO HEXISTS HEXPIRE HGET HGETALL HGETDEL HGETEX HINCRBY HINCRBYFLOAT HKEYS "
            "HLEN HMGET HMSET HPERSIST HPEXPIRE HRANDFIELD HSCAN HSET HSETEX HSETNX HSTRLEN HTTL HVALS "
            "INCR INCRBY INCRBYFLOAT INFO JSON.DEL JSON.GET JSON.MGET JSON.SET KEYS LASTSAVE LATENCY LCS "
            "LINDEX LINSERT LLEN LMOVE LMPOP LOLWUT LPOP LPOS LPUSH LPUSHX LRANGE LREM LSET LTRIM MEMORY "
            "MGET MIGRATE MODULE MONITOR MOVE MSET MSETNX MULTI OBJECT PERSIST PEXPIRE PEXPIREAT "
            "PEXPIRETIME PFADD PFCOUNT PFDEBUG PFMERGE PFSELFTEST PING PSETEX PSUBSCRIBE PSYNC PTTL "
            "PUBLISH PUBSUB PUNSUBSCRIBE QUIT RANDOMKEY READONLY READWRITE RENAME RENAMENX REPLCONF "
            "REPLICAOF RESET RESTORE RESTORE-ASKING ROLE RPOP RPOPLPUSH RPUSH RPUSHX SADD SAVE SCAN SCARD "
            "SCRIPT SDIFF SDIFFSTORE SELECT SET SETBIT SETEX SETNX SETRANGE SHUTDOWN SINTER SINTERCARD "
            "SINTERSTORE SISMEMBER SLAVEOF SLOWLOG SMEMBERS SMISMEMBER SMOVE SORT SORT_RO SPOP SPUBLISH "
            "SRANDMEMBER SREM SSCAN SSUBSCRIBE STRLEN SUBSCRIBE SUBSTR SUNION SUNIONSTORE SUNSUBSCRIBE "
            "SWAPDB SYNC TIME TOUCH TS.ADD TS.RANGE TTL TYPE UNLINK UNSUBSCRIBE UNWATCH WAIT WAITAOF "
            "WATCH XACK XADD XAUTOCLAIM XCLAIM XDEL XGROUP XINFO XLEN XPENDING XRANGE XREAD XREADGROUP "
            "XREVRANGE XSETID XTRIM ZADD ZCARD ZCOUNT ZDIFF ZDIFFSTORE ZINCRBY ZINTER ZINTERCARD "
            "ZINTERSTORE ZLEXCOUNT ZMPOP ZMSCORE ZPOPMAX ZPOPMIN ZRANDMEMBER ZRANGE ZRANGEBYLEX "
            "ZRANGEBYSCORE ZRANGESTORE ZRANK ZREM ZREMRANGEBYLEX ZREMRANGEBYRANK ZREMRANGEBYSCORE "
            "ZREVRANGE ZREVRANGEBYLEX ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE ZUNION ZUNIONSTORE "};
static struct words groups = {
    .text = "ACL CLIENT CLUSTER COMMAND CONFIG FUNCTION LATENCY MEMORY MODULE OBJECT PUBSUB SCRIPT "
            "SLOWLOG XGROUP XINFO "};
static struct words subcommands = {
    .text = "ADDSLOTS ADDSLOTSRANGE BUMPEPOCH CACHING CAT CHANNELS CONSUMERS COUNT COUNT-FAILURE-REPORTS "
            "COUNTKEYSINSLOT CREATE CREATECONSUMER DEBUG DELCONSUMER DELETE DELSLOTS DELSLOTSRANGE "
            "DELUSER DESTROY DOCS DOCTOR DRYRUN DUMP ENCODING EXISTS FAILOVER FLUSH FLUSHSLOTS FORGET "
            "FREQ GENPASS GET GETKEYS GETKEYSANDFLAGS GETKEYSINSLOT GETNAME GETREDIR GETUSER GRAPH GROUPS "
            "HELP HISTOGRAM HISTORY ID IDLETIME INFO KEYSLOT KILL LATEST LEN LINKS LIST LOAD LOADEX LOG "
            "MALLOC-STATS MEET MYID NO-EVICT NODES NUMPAT NUMSUB PAUSE PURGE REFCOUNT REPLICAS REPLICATE "
            "REPLY RESET RESETSTAT RESTORE REWRITE SAVE SAVECONFIG SET SET-CONFIG-EPOCH SETID SETINFO "
            "SETNAME SETSLOT SETUSER SHARDCHANNELS SHARDNUMSUB SHARDS SLAVES SLOTS STATS STREAM TRACKING "
            "TRACKINGINFO UNBLOCK UNLOAD UNPAUSE USAGE USERS WHOAMI "};
static struct words greetings = {.text = "AUTH HELLO QUIT"};

#define NUMBER_MOST_BYTES 13 /* with its sign and its line end */

/* Takes a line such as "$3". */
static struct extent take_number(struct view *view, uint8_t sign)
{
    size_t end = 1, number = 0;
    for (; g_ascii_isdigit(view_byte(*view, end)) && end < NUMBER_MOST_BYTES; end++)
        number = 10 * number + (view->bytes[end] - '0');
    if (view->size && view->bytes[0] != sign)
        return EXTENT_NONE;
    if (end + 2 > view->size)
        return EXTENT_OPEN(0);
    if (end == 1 || view->bytes[end] != '\r' || view->bytes[end + 1] != '\n')
        return EXTENT_NONE;
    *view = view_from(*view, end + 2);
    return EXTENT_OF(number + 1); /* since 0 is no extent */
}

static struct view inline_word(struct view *line)
{
    size_t size = 0;
    while (view_byte(*line, size) > ' ')
        size++;
    struct view word = {line->bytes, size, size + (size == line->size)};
    *line = view_from(*line, size + (view_byte(*line, size) == ' '));
    return word;
}

static struct view take_word(struct view *command, bool array)
{
    if (!array)
        return inline_word(command);
    size_t length = take_number(command, '$').length;
    struct view word = view_first(*command, length ? length - 1 : 0);
    *command = view_from(*command, length + 1);
    return word;
}

static struct extent measure_inline(struct view view)
{
    size_t end = view_find(view, '\n');
    struct view rest = view, word = inline_word(&rest);
    if (view_cut(word) ? word.size > WORD_MOST_BYTES : !words_find(&commands, word))
        return EXTENT_NONE;
    return end < view.size ? EXTENT_OF(end + 1) : EXTENT_OPEN(view.size);
}

static struct extent measure(struct view view)
{
    if (view.bytes[0] != '*')
        return measure_inline(view);
    struct view rest = view;
    struct extent number = take_number(&rest, '*');
    size_t at = view.size - rest.size;
    for (size_t count = number.length; count > 1; count--) {
        size_t before = rest.size;
        if (!(number = take_number(&rest, '$')).length)
            break;
        at += before - rest.size + number.length + 1;
        rest = view_from(rest, number.length + 1);
    }
    return number.open ? EXTENT_OPEN(MAX(at, view.size)) : number.length ? EXTENT_OF(at) : EXTENT_NONE;
}

static const char *take_command(struct view *unit, bool array)
{
    if (array)
        take_number(unit, '*');
    return words_find(&commands, take_word(unit, array));
}

/* Any line of text could pass for an inline command, but for the reply, if that is known. */
static bool begins(struct view turn, uint8_t reply)
{
    bool array = turn.bytes[0] == '*';
    bool usual = g_ascii_isupper(turn.bytes[0]) && view_byte(turn, view_find(turn, '\n') - 1) == '\r';
    return take_command(&turn, array) && (array || (reply ? strchr("+-:$*", reply) != NULL : usual));
}

static struct unit read_command(struct talk *talk, struct view unit)
{
    bool array = unit.bytes[0] == '*';
    const char *command = take_command(&unit, array);
    if (!command)
        return UNIT_REQUEST(labels_opaque(talk->labels, "Redis", "command", 0));
    struct view word = view_of(command, strlen(command));
    if (words_find(&greetings, word))
        return UNIT_OF(MESSAGE_CONTROL);
    const char *subcommand =
        words_find(&groups, word) ? words_find(&subcommands, take_word(&unit, array)) : NULL;
    char name[2 * WORD_MOST_BYTES + 2];
    if (subcommand)
        g_snprintf(name, sizeof(name), "%s %s", command, subcommand);
    return UNIT_REQUEST(labels_named(talk->labels, "Redis", subcommand ? name : command));
}

const struct protocol protocol_redis = {measure, begins, .read = read_command};
