/* Names and ids of containers and pods, against files and cgroups laid out as each engine does. */
#include "daemon/control/containers.h"
#include "base/files.h"

#include <criterion/criterion.h>
#include <sys/stat.h>
#include <unistd.h>

/* A whole id that starts with eight given digits. */
#define ID(start) start "00112233445566778899aabbccddeeff00112233445566778899aabb"
#define A ID("aaaa1111")
#define B ID("aaaa2222")
#define C ID("cccc3333")
#define UID "0b1c2d3e-1111-2222-3333-444455556666"
#define POD_SLICE                                                                                            \
    "kubepods.slice/kubepods-burstable.slice/"                                                               \
    "kubepods-burstable-pod0b1c2d3e_1111_2222_3333_444455556666.slice"
#define BUNDLES "run/containerd/io.containerd.runtime.v2.task/"

static char *root, *cgroups;
static struct error error;

static void make_root(void)
{
    root = g_dir_make_tmp("[a]{b,c}*XXXXXX", NULL);
    cgroups = g_build_filename(root, "cgroup", NULL);
}

static void remove_root(void)
{
    folder_remove(root);
    g_free(root);
    g_free(cgroups);
}

TestSuite(containers, .init = make_root, .fini = remove_root);

static char *make_room(const char *below)
{
    char *path = g_build_filename(root, below, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    cr_assert_eq(g_mkdir_with_parents(folder, 0700), 0);
    return path;
}

static void put(const char *below, const char *text)
{
    g_autofree char *path = make_room(below);
    cr_assert(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static void put_cgroup(const char *below, bool populated)
{
    g_autofree char *path = g_build_filename("cgroup", below, "cgroup.events", NULL);
    put(path, populated ? "populated 1\nfrozen 0\n" : "populated 0\nfrozen 0\n");
}

static void put_docker(const char *data_root, const char *id, const char *name)
{
    g_autofree char *path = g_strdup_printf("%s/containers/%s/config.v2.json", data_root, id);
    g_autofree char *text =
        g_strdup_printf("{\"ID\":\"%s\",\"Config\":{\"Env\":[\"A=\\u0000\"]},\"Name\":\"/%s\"}", id, name);
    put(path, text);
}

/* The link leads nowhere, as when only this folder is mounted. */
static void put_log(const char *name)
{
    g_autofree char *below = g_strconcat("var/log/containers/", name, ".log", NULL), *path = make_room(below);
    cr_assert_eq(symlink("/nowhere/0.log", path), 0);
}

/* The cgroup below the root, or the errno's name. */
static void expect_query(struct container_query query, const char *expected)
{
    g_autoptr(GPtrArray) entries = engines_of_system(root);
    g_autofree char *path = NULL;
    int r = containers_find(cgroups, entries, &query, &path, &error);
    const char *got = r < 0 ? strerrorname_np(-r) : path + strlen(cgroups) + 1;
    cr_expect_str_eq(got, expected, "'%s' gave %s, not %s", query.text, got, expected);
}

static void expect_container(const char *text, const char *expected)
{
    expect_query((struct container_query){.kind = CONTAINER_SINGLE, .text = text}, expected);
}

static void expect_pod(const char *text, const char *expected)
{
    expect_query((struct container_query){.kind = CONTAINER_POD, .text = text}, expected);
}

Test(containers, an_id_is_found_in_every_layout_of_cgroups)
{
    static const char *const layouts[] = {
        "system.slice/docker-" A ".scope",
        "docker/" A,
        "user.slice/user-1.slice/user@1.service/user.slice/libpod-" A ".scope",
        "libpod_parent/libpod-" A,
        "system.slice/web.service/libpod-payload-" A,
        "system.slice/nerdctl-" A ".scope",
        POD_SLICE "/cri-containerd-" A ".scope",
        POD_SLICE "/crio-" A ".scope",
        "kubepods/burstable/pod" UID "/" A,
        "system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" A,
    };
    put_cgroup("machine.slice/libpod-conmon-" A ".scope", true);
    put_cgroup(POD_SLICE "/crio-conmon-" A ".scope", true);
    put_cgroup("system.slice/" A ".service", true); /* Podman's health check */
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        put_cgroup(layouts[i], true);
        expect_container(A, layouts[i]);
        expect_container("aaaa", layouts[i]);
        expect_container("containerd://" A, layouts[i]);
        put_cgroup(layouts[i], false);
        expect_container(A, "ENOENT");
    }
}

Test(containers, docker)
{
    put_docker("var/lib/docker", A, "web");
    put_docker("var/lib/docker/231072.231072", B, "cccc");
    put_docker("var/lib/docker", ID("dddd4444"), "aaaa1");
    put_cgroup("docker/" A, true);
    put_cgroup("docker/" B, true);
    put_cgroup("docker/" C, true);
    expect_container("web", "docker/" A);
    expect_container("eb", "ENOENT");
    expect_container("ccc", "ENOENT");
    expect_container("cccc", "docker/" B);
    expect_container("aaaa1", "ESRCH");
    expect_container("aaaa", "ENOTUNIQ");
    cr_expect(strstr(error.text, "aaaa11110011 (web)") && strstr(error.text, "aaaa22220011 (cccc)"), "%s",
              error.text);
    expect_pod("web", "ENOENT");

    put("etc/docker/daemon.json", "\uFEFF{\r\n  \"data-root\": \"/srv/docker\"\r\n}\r\n");
    put_docker("srv/docker", C, "web");
    expect_container("web", "docker/" C);
}

Test(containers, podman)
{
    put("var/lib/containers/storage/overlay-containers/containers.json",
        "[{\"id\":\"" A "\",\"names\":[\"web\",\"shop\"]},{\"id\":\"" C "\"}]");
    put("var/lib/containers/storage/overlay-containers/volatile-containers.json",
        "[{\"id\":\"" B "\",\"names\":[\"once\"]}]");
    put_cgroup("machine.slice/libpod-" A ".scope", true);
    put_cgroup("machine.slice/machine-libpod_pod_" C ".slice", true);
    put_cgroup("machine.slice/machine-libpod_pod_" C ".slice/libpod-" B ".scope", true);
    expect_container("shop", "machine.slice/libpod-" A ".scope");
    expect_container("once", "machine.slice/machine-libpod_pod_" C ".slice/libpod-" B ".scope");
    expect_pod("cccc3333", "machine.slice/machine-libpod_pod_" C ".slice");

    put("etc/containers/storage.conf",
        "[storage]\r\n# graphroot = \"/old\"\r\n graphroot = \"/srv/pods\"\r\n");
    put("srv/pods/btrfs-containers/containers.json", "[{\"id\":\"" A "\",\"names\":[\"moved\"]}]");
    expect_container("moved", "machine.slice/libpod-" A ".scope");
}

Test(containers, a_rootless_name_counts_like_any_other)
{
    put("home/share/containers/storage/overlay-containers/containers.json",
        "[{\"id\":\"" B "\",\"names\":[\"web\"]}]");
    g_autofree char *config = g_strconcat(root, "/home/config", NULL),
                    *data = g_strconcat(root, "/home/share", NULL);
    g_autoptr(GPtrArray) own = engines_of_user(config, data);
    cr_assert_eq(own->len, 1);
    struct container_query query = {CONTAINER_SINGLE, "web",
                                    (char *[]){((struct engine_entry *)own->pdata[0])->id, NULL}, false};
    put_cgroup("user.slice/libpod-" B ".scope", true);
    put_docker("var/lib/docker", A, "web");
    expect_query(query, "user.slice/libpod-" B ".scope");
    put_cgroup("docker/" A, true);
    expect_query(query, "ENOTUNIQ");
    cr_expect(strstr(error.text, "(web)"), "%s", error.text);
    query.discreet = true;
    expect_query(query, "ENOTUNIQ");
    cr_expect_null(strstr(error.text, "(web)"), "%s", error.text);
}

Test(containers, a_users_cgroup_cannot_pose_as_one_of_the_systems)
{
    put_docker("var/lib/docker", A, "web");
    put_cgroup("user.slice/x-" A ".scope", true);
    g_autofree char *delegated = g_build_filename(cgroups, "user.slice", NULL);
    if (chown(delegated, getuid() + 1, -1) < 0)
        cr_skip_test("only root can give a folder away");
    expect_container("web", "ESRCH");
    put_cgroup("docker/" A, true);
    expect_container("web", "docker/" A);
    expect_container(A, "docker/" A);
}

Test(containers, containerd)
{
    put(BUNDLES "default/" A "/config.json", "{\"process\":{\"rlimits\":[{\"hard\":18446744073709551615}]},"
                                             "\"annotations\":{\"nerdctl/name\":\"web\"}}");
    put(BUNDLES "default/redis/config.json", "{\"linux\":{\"cgroupsPath\":\"/default/redis\"}}");
    put(BUNDLES "other/redis/config.json", "{\"linux\":{\"cgroupsPath\":\"system.slice:ctr:redis\"}}");
    put(BUNDLES "default/bare/config.json", "{}");
    put(BUNDLES "default/escapes/config.json", "{\"linux\":{\"cgroupsPath\":\"/../..\"}}");
    put_cgroup("", true);
    put_cgroup("system.slice/nerdctl-" A ".scope", true);
    put_cgroup("default/redis", true);
    put_cgroup("system.slice/ctr-redis.scope", true);
    expect_container("web", "system.slice/nerdctl-" A ".scope");
    expect_container("redis", "ENOTUNIQ");
    expect_container("default/redis", "default/redis");
    expect_container("other/redis", "system.slice/ctr-redis.scope");
    expect_container("bare", "ESRCH");
    expect_container("escapes", "ESRCH");
}

Test(containers, kubernetes)
{
    put_log("shop-7d4b9-x2k_prod_app-server-" A);
    put_log("shop-7d4b9-x2k_prod_app-server-" ID("dddd4444")); /* before a restart */
    put_log("shop-7d4b9-x2k_prod_proxy-aaaa22220011");         /* cut short */
    put_cgroup(POD_SLICE, true);
    put_cgroup(POD_SLICE "/cri-containerd-" A ".scope", true);
    put_cgroup(POD_SLICE "/cri-containerd-" B ".scope", true);
    expect_pod("shop-7d4b9-x2k", POD_SLICE);
    expect_pod(UID, POD_SLICE);
    expect_pod("shop", "ENOENT");
    expect_container("app-server", POD_SLICE "/cri-containerd-" A ".scope");
    expect_container("shop-7d4b9-x2k/proxy", POD_SLICE "/cri-containerd-" B ".scope");

    put_log("shop-7d4b9-x2k_test_app-server-" C);
    put_cgroup("kubepods/pod99999999-1111-2222-3333-444455556666", true);
    put_cgroup("kubepods/pod99999999-1111-2222-3333-444455556666/" C, true);
    expect_pod("shop-7d4b9-x2k", "ENOTUNIQ");
    expect_pod("test/shop-7d4b9-x2k", "kubepods/pod99999999-1111-2222-3333-444455556666");
    expect_container("prod/shop-7d4b9-x2k/app-server", POD_SLICE "/cri-containerd-" A ".scope");
}

Test(containers, a_users_cgroup_with_the_same_id_does_not_win)
{
    put_docker("var/lib/docker", A, "web");
    put_cgroup("system.slice/docker-" A ".scope", true);
    put_cgroup("user.slice/user-1.slice/user@1.service/docker-" A ".scope", true);
    expect_container("web", "ENOTUNIQ");
}

Test(containers, damaged_files_hide_no_other_container, .timeout = 300)
{
    put_docker("var/lib/docker", A, "web");
    put_cgroup("docker/" A, true);
    put("var/lib/docker/containers/torn/config.v2.json", "{\"ID\":\"aa");
    put("var/lib/docker/containers/odd/config.v2.json", "{\"ID\":5,\"Name\":\"/web\"}");
    put("var/lib/containers/storage/overlay-containers/containers.json",
        "[5,{\"id\":\"\",\"names\":[7,\"web\"]}]");
    put("etc/docker/daemon.json", "\xff\xfe");
    put_log("\xff_-");
    put_cgroup("docker/" B, true);
    put_cgroup("\xff", true);
    g_autofree char *pipe = make_room("var/lib/docker/containers/pipe/config.v2.json");
    cr_assert_eq(mkfifo(pipe, 0600), 0);
    expect_container("web", "docker/" A);
}
