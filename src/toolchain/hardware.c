#include "toolchain/hardware.h"

#include "base/files.h"

#define PCI_DEVICES "/sys/bus/pci/devices"
#define NVIDIA_VENDOR "0x10de"
#define DISPLAY_CLASS "0x03"

static gboolean pci_field_starts(const char *device, const char *field, const char *start)
{
    g_autofree char *path = g_build_filename(PCI_DEVICES, device, field, NULL);
    g_autofree char *text = file_read_text(path, NULL);
    return text != NULL && g_str_has_prefix(text, start);
}

/* A card that works but has no node in /dev was given to another container or virtual machine. */
static gboolean has_driver(const char *device)
{
    g_autofree char *path = g_build_filename(PCI_DEVICES, device, "driver", NULL);
    g_autofree char *target = g_file_read_link(path, NULL);
    return target != NULL &&
           (g_str_has_suffix(target, "/nvidia") || g_str_has_suffix(target, "/vfio-pci"));
}

/* NVIDIA also makes bridges and switches, so the class counts too. */
static gboolean has_idle_card(void)
{
    g_auto(GStrv) devices = folder_list(PCI_DEVICES);
    char **device = devices;
    while (*device != NULL &&
           !(pci_field_starts(*device, "vendor", NVIDIA_VENDOR) &&
             pci_field_starts(*device, "class", DISPLAY_CLASS) && !has_driver(*device)))
        device++;
    return *device != NULL;
}

static gpointer find_gpu(gpointer unused)
{
    (void)unused;
    g_auto(GStrv) nodes = files_matching("/dev", "nvidia[0-9]*");
    return GINT_TO_POINTER(*nodes != NULL || has_idle_card());
}

gboolean hardware_shows_gpu(void)
{
    static GOnce once = G_ONCE_INIT;
    return GPOINTER_TO_INT(g_once(&once, find_gpu, NULL));
}
