// A stand-in for NVIDIA's management library, for tests.
//
// Every call takes its answer from the file "machine" beside the library, as it is then.
// A line of that file is "GPU KEY VALUE", with -1 for the machine as a whole,
// and GPU + MAX_GPUS * (SLOT + 1) for a MIG device.
// A reading that has no line is not supported. A KEY that is a function's name
// without its version, or "*" for all functions, holds a fault to play instead.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	HANG = -1, CRASH = -2,
	SUCCESS = 0, UNINITIALIZED = 1, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NO_PERMISSION = 4,
	NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, DRIVER_NOT_LOADED = 9, TIMEOUT = 10, GPU_IS_LOST = 15, RESET_REQUIRED = 16,
	LIB_RM_VERSION_MISMATCH = 18, ARGUMENT_VERSION_MISMATCH = 25,
};
enum { MACHINE = -1, MAX_GPUS = 64, MAX_SLICES = 7, MAX_VALUE = 1 << 16 };

typedef unsigned long long u64;
typedef struct { unsigned gpu, memory; } utilization;
typedef struct { u64 total, free, used; } memory_v1;
typedef struct { unsigned version; u64 total, reserved, free, used; } memory_v2;
typedef struct { unsigned pid; u64 memory; } process_v1;
typedef struct { unsigned pid; u64 memory; unsigned gpu_instance, compute_instance; } process_v2;

// A device's handle is the address of its place here.
typedef const char *device;
static const char devices[MAX_GPUS * (MAX_SLICES + 1)];

// Once the start has failed it goes on failing in this process, as the real library's can.
static int started, start_failure;

static char *machine;

// refresh reads the file if it was replaced. The last one is kept open, so that no successor has its inode.
static void refresh(void) {
	static char path[PATH_MAX];
	static int file = -1;
	static struct stat held;
	if (!*path) {
		Dl_info self;
		if (!dladdr(devices, &self)) abort();
		snprintf(path, sizeof path, "%.*s/machine", (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);
	}
	struct stat now;
	if (stat(path, &now) != 0) abort();
	if (file >= 0 && now.st_ino == held.st_ino) return;
	if (file >= 0) close(file);
	if ((file = open(path, O_RDONLY | O_CLOEXEC)) < 0 || fstat(file, &held) != 0) abort();
	free(machine);
	if (!(machine = calloc(held.st_size + 2, 1))) abort();
	*machine = '\n';
	if (read(file, machine + 1, held.st_size) != held.st_size) abort();
}

// lookup returns NULL for a key that has no line. The next call overwrites the value.
static const char *lookup(int gpu, const char *key) {
	static char value[MAX_VALUE];
	char prefix[128];
	int length = snprintf(prefix, sizeof prefix, "\n%d %s ", gpu, key);
	const char *line = strstr(machine, prefix);
	if (!line) return NULL;
	snprintf(value, sizeof value, "%.*s", (int)strcspn(line + length, "\n"), line + length);
	return value;
}

// fault plays what the file holds for a call. A hang lasts until the file changes.
static int fault(int gpu, const char *function) {
	for (int waited = 0;; waited = 1) {
		if (gpu == MACHINE || waited) refresh();
		const char *value = lookup(gpu, function);
		if (!value) value = lookup(gpu, "*");
		int code = value ? atoi(value) : SUCCESS;
		if (code == CRASH) abort();
		if (code != HANG) return code;
		usleep(10000);
	}
}

// answer does what all calls share, and finds the value of key.
static int answer(int gpu, const char *function, const char *key, const char **value) {
	if (!started) return UNINITIALIZED;
	int code = fault(MACHINE, function);
	if (code == SUCCESS && gpu != MACHINE) code = fault(gpu % MAX_GPUS, function);
	if (code != SUCCESS) return code;
	return (*value = lookup(gpu, key)) ? SUCCESS : NOT_SUPPORTED;
}

#define ANSWER(gpu, function, key) \
	const char *value; \
	int code = answer(gpu, function, key, &value); \
	if (code != SUCCESS) return code

static int text(int gpu, const char *function, const char *key, char *out, unsigned size) {
	ANSWER(gpu, function, key);
	return (unsigned)snprintf(out, size, "%s", value) < size ? SUCCESS : INSUFFICIENT_SIZE;
}

static int number(int gpu, const char *function, const char *key, unsigned *out) {
	ANSWER(gpu, function, key);
	*out = strtoul(value, NULL, 10);
	return SUCCESS;
}

int nvmlInit_v2(void) {
	if (start_failure == SUCCESS) start_failure = fault(MACHINE, "nvmlInit");
	started = start_failure == SUCCESS;
	return start_failure;
}

int nvmlShutdown(void) {
	started = 0;
	return SUCCESS;
}

const char *nvmlErrorString(int code) {
	switch (code) {
	case SUCCESS: return "Success";
	case UNINITIALIZED: return "Uninitialized";
	case INVALID_ARGUMENT: return "Invalid Argument";
	case NOT_SUPPORTED: return "Not Supported";
	case NO_PERMISSION: return "Insufficient Permissions";
	case DRIVER_NOT_LOADED: return "Driver Not Loaded";
	case GPU_IS_LOST: return "GPU is lost";
	case RESET_REQUIRED: return "GPU requires reset";
	case LIB_RM_VERSION_MISMATCH: return "Driver/library version mismatch";
	default: return "Unknown Error";
	}
}

int nvmlSystemGetDriverVersion(char *out, unsigned size) { return text(MACHINE, __func__, "driver", out, size); }
int nvmlSystemGetCudaDriverVersion(unsigned *out) { return number(MACHINE, __func__, "cuda", out); }
int nvmlDeviceGetCount_v2(unsigned *out) { return number(MACHINE, "nvmlDeviceGetCount", "count", out); }
int nvmlDeviceGetUUID(device d, char *out, unsigned size) { return text(d - devices, __func__, "uuid", out, size); }
int nvmlDeviceGetName(device d, char *out, unsigned size) { return text(d - devices, __func__, "name", out, size); }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, device *out) {
	refresh();
	if (index >= MAX_GPUS || !lookup(index, "uuid")) return INVALID_ARGUMENT;
	ANSWER(index, "nvmlDeviceGetHandleByIndex", "uuid");
	*out = &devices[index];
	return SUCCESS;
}

int nvmlDeviceGetUtilizationRates(device d, utilization *out) {
	ANSWER(d - devices, __func__, "utilization");
	sscanf(value, "%u %u", &out->gpu, &out->memory);
	return SUCCESS;
}

static int memory(device d, memory_v2 *out) {
	ANSWER(d - devices, "nvmlDeviceGetMemoryInfo", "memory");
	sscanf(value, "%llu %llu %llu", &out->total, &out->reserved, &out->used);
	out->free = out->total - out->reserved - out->used;
	return SUCCESS;
}

int nvmlDeviceGetMemoryInfo_v2(device d, memory_v2 *out) {
	return out->version == (sizeof *out | 2 << 24) ? memory(d, out) : ARGUMENT_VERSION_MISMATCH;
}

// Version 1 counts what the driver reserves as used.
int nvmlDeviceGetMemoryInfo(device d, memory_v1 *out) {
	memory_v2 m;
	int code = memory(d, &m);
	if (code == SUCCESS) *out = (memory_v1){m.total, m.free, m.used + m.reserved};
	return code;
}

// processes fills whichever of old and new is given from a value of "PID BYTES" pairs.
static int processes(device d, const char *function, const char *key, unsigned *count, process_v1 *old, process_v2 *new) {
	ANSWER(d - devices, function, key);
	unsigned room = *count, pid;
	u64 bytes;
	int length;
	for (*count = 0; sscanf(value, "%u %llu%n", &pid, &bytes, &length) == 2; value += length, ++*count) {
		if (*count < room && old) old[*count] = (process_v1){pid, bytes};
		if (*count < room && new) new[*count] = (process_v2){pid, bytes, UINT_MAX, UINT_MAX};
	}
	return *count <= room ? SUCCESS : INSUFFICIENT_SIZE;
}

#define PROCESS_LIST(name, key) \
	int name(device d, unsigned *n, process_v1 *out) { return processes(d, #name, key, n, out, NULL); } \
	int name##_v2(device d, unsigned *n, process_v2 *out) { return processes(d, #name, key, n, NULL, out); } \
	int name##_v3(device d, unsigned *n, process_v2 *out) { return processes(d, #name, key, n, NULL, out); }

PROCESS_LIST(nvmlDeviceGetComputeRunningProcesses, "compute")
PROCESS_LIST(nvmlDeviceGetGraphicsRunningProcesses, "graphics")
PROCESS_LIST(nvmlDeviceGetMPSComputeRunningProcesses, "mps")

static int counter(int gpu, const char *function, const char *key, u64 *out) {
	ANSWER(gpu, function, key);
	*out = strtoull(value, NULL, 10);
	return SUCCESS;
}

int nvmlDeviceGetPowerUsage(device d, unsigned *out) { return number(d - devices, __func__, "power", out); }
int nvmlDeviceGetTotalEnergyConsumption(device d, u64 *out) { return counter(d - devices, __func__, "energy", out); }
int nvmlDeviceGetCurrentClocksEventReasons(device d, u64 *out) { return counter(d - devices, __func__, "clocks", out); }
int nvmlDeviceGetCurrentClocksThrottleReasons(device d, u64 *out) { return counter(d - devices, __func__, "clocks", out); }

int nvmlDeviceGetTemperature(device d, int sensor, unsigned *out) {
	return sensor == 0 ? number(d - devices, __func__, "temperature", out) : INVALID_ARGUMENT;
}

typedef struct { unsigned version, sensor, value; } temperature;

int nvmlDeviceGetTemperatureV(device d, temperature *out) {
	if (out->version != (sizeof *out | 1 << 24)) return ARGUMENT_VERSION_MISMATCH;
	return out->sensor == 0 ? number(d - devices, __func__, "temperature", &out->value) : INVALID_ARGUMENT;
}

// Only the lifetime count of uncorrected errors is played.
int nvmlDeviceGetTotalEccErrors(device d, int uncorrected, int aggregate, u64 *out) {
	return uncorrected && aggregate ? counter(d - devices, __func__, "ecc", out) : NOT_SUPPORTED;
}

int nvmlDeviceGetRemappedRows(device d, unsigned *corrected, unsigned *uncorrected, unsigned *pending, unsigned *failed) {
	ANSWER(d - devices, __func__, "remap");
	*corrected = *uncorrected = 0;
	sscanf(value, "%u %u", pending, failed);
	return SUCCESS;
}

// NVLink. A link's value is "TYPE DOMAIN BUS DEVICE" of its far end.

typedef struct { char legacy_id[16]; unsigned domain, bus, device, id, subsystem; char bus_id[32]; } pci;

int nvmlDeviceGetPciInfo_v3(device d, pci *out) {
	ANSWER(d - devices, "nvmlDeviceGetPciInfo", "bus");
	sscanf(value, "%x:%x:%x", &out->domain, &out->bus, &out->device);
	return SUCCESS;
}

static int far_end(device d, const char *function, unsigned link, unsigned *type, pci *out) {
	char key[32];
	snprintf(key, sizeof key, "link%u", link);
	ANSWER(d - devices, function, key);
	sscanf(value, "%u %x:%x:%x", type, &out->domain, &out->bus, &out->device);
	return SUCCESS;
}

int nvmlDeviceGetNvLinkRemoteDeviceType(device d, unsigned link, unsigned *out) { return far_end(d, __func__, link, out, &(pci){0}); }
int nvmlDeviceGetNvLinkRemotePciInfo_v2(device d, unsigned link, pci *out) { return far_end(d, "nvmlDeviceGetNvLinkRemotePciInfo", link, &(unsigned){0}, out); }

int nvmlDeviceGetNvLinkState(device d, unsigned link, unsigned *active) {
	pci to = {.bus = UINT_MAX};
	int code = far_end(d, __func__, link, &(unsigned){0}, &to);
	*active = to.bus != UINT_MAX;
	return code;
}

// MIG

typedef struct { unsigned sms, engines[5], gpu_slices, compute_slices; u64 memory_mib; } attributes;

int nvmlDeviceGetCudaComputeCapability(device d, int *major, int *minor) {
	ANSWER(d - devices, __func__, "capability");
	sscanf(value, "%d.%d", major, minor);
	return SUCCESS;
}

int nvmlDeviceGetMigMode(device d, unsigned *current, unsigned *pending) {
	ANSWER(d - devices, __func__, "mig");
	sscanf(value, "%u %u", current, pending);
	return SUCCESS;
}

int nvmlDeviceGetMaxMigDeviceCount(device d, unsigned *out) {
	ANSWER(d - devices, __func__, "mig");
	*out = MAX_SLICES;
	return SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(device d, unsigned slot, device *out) {
	ANSWER(d - devices, __func__, "mig");
	if (slot >= MAX_SLICES) return INVALID_ARGUMENT;
	*out = d + MAX_GPUS * (slot + 1);
	return lookup(*out - devices, "uuid") ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetGpuInstanceId(device d, unsigned *out) { return number(d - devices, __func__, "instance", out); }

int nvmlDeviceGetAttributes_v2(device d, attributes *out) {
	ANSWER(d - devices, "nvmlDeviceGetAttributes", "attributes");
	sscanf(value, "%u %u %llu", &out->sms, &out->gpu_slices, &out->memory_mib);
	out->compute_slices = out->gpu_slices;
	return SUCCESS;
}

// Events. A GPU's value is "XID INSTANCE" pairs, of which those from before the registration never arrive.

enum { XID_EVENT = 8 };
typedef struct { device source; u64 type, data; unsigned gpu_instance, compute_instance; } event;
static struct { int registered, next; } watches[MAX_GPUS];

static int nth_event(int gpu, int n, event *out) {
	const char *value = lookup(gpu, "xids");
	for (int length; value && sscanf(value, "%llu %u%n", &out->data, &out->gpu_instance, &length) == 2; value += length)
		if (n-- == 0) return 1;
	return 0;
}

int nvmlEventSetCreate(void **out) {
	*out = watches;
	return SUCCESS;
}

int nvmlDeviceGetSupportedEventTypes(device d, u64 *out) {
	ANSWER(d - devices, __func__, "xids");
	*out = XID_EVENT;
	return SUCCESS;
}

int nvmlDeviceRegisterEvents(device d, u64 types, void *set) {
	int gpu = d - devices;
	ANSWER(gpu, __func__, "xids");
	if (types & ~(u64)XID_EVENT) return NOT_SUPPORTED;
	while (!watches[gpu].registered && nth_event(gpu, watches[gpu].next, &(event){0})) watches[gpu].next++;
	watches[gpu].registered = 1;
	return SUCCESS;
}

int nvmlEventSetWait_v2(void *set, event *out, unsigned timeout_ms) {
	ANSWER(MACHINE, "nvmlEventSetWait", "count");
	for (int gpu = 0; gpu < MAX_GPUS; gpu++) {
		if (!watches[gpu].registered || !nth_event(gpu, watches[gpu].next, out)) continue;
		watches[gpu].next++;
		out->source = &devices[gpu];
		out->type = XID_EVENT;
		return SUCCESS;
	}
	usleep(timeout_ms * 1000);
	return TIMEOUT;
}

// GPM. A sample holds the activity at the time it was taken.

enum { GRAPHICS_METRIC = 1, SM_METRIC = 2, MAX_SAMPLES = 256 };
typedef struct { int source; double graphics, sm; } sample;
typedef struct { unsigned version, supported; } gpm_support;
typedef struct { unsigned id, code; double value; char *names[3]; } metric;
typedef struct { unsigned version, count; sample *first, *second; metric metrics[]; } metrics;
static int live_samples;

int nvmlGpmQueryDeviceSupport(device d, gpm_support *out) {
	ANSWER(d - devices, __func__, "uuid");
	out->supported = lookup(d - devices, "gpm") != NULL;
	return SUCCESS;
}

// A program that leaks samples crashes here, where a test sees it.
int nvmlGpmSampleAlloc(sample **out) {
	if (++live_samples > MAX_SAMPLES || !(*out = calloc(1, sizeof **out))) abort();
	return SUCCESS;
}

int nvmlGpmSampleFree(sample *s) {
	live_samples--;
	free(s);
	return SUCCESS;
}

static int take(int source, const char *function, sample *out) {
	ANSWER(source, function, "gpm");
	out->source = source;
	sscanf(value, "%lf %lf", &out->graphics, &out->sm);
	return SUCCESS;
}

int nvmlGpmSampleGet(device d, sample *out) { return take(d - devices, __func__, out); }

int nvmlGpmMigSampleGet(device d, unsigned instance, sample *out) {
	for (int slot = 0; slot < MAX_SLICES; slot++) {
		int source = d - devices + MAX_GPUS * (slot + 1);
		const char *value = lookup(source, "instance");
		if (value && strtoul(value, NULL, 10) == instance) return take(source, __func__, out);
	}
	return INVALID_ARGUMENT;
}

int nvmlGpmMetricsGet(metrics *m) {
	if (m->version != 1 || m->first == m->second || m->first->source != m->second->source) return INVALID_ARGUMENT;
	for (metric *one = m->metrics; one < m->metrics + m->count; one++) {
		double value = one->id == GRAPHICS_METRIC ? m->second->graphics : one->id == SM_METRIC ? m->second->sm : -1;
		one->code = value < 0 ? NOT_SUPPORTED : SUCCESS;
		one->value = value < 0 ? 0 : value;
	}
	return SUCCESS;
}
