/* Assertions on the settings that parameters come to. */
#ifndef SUPPORT_SETTINGS_H
#define SUPPORT_SETTINGS_H

#include "shortcuts.h"

void assert_holds(const char *text, const char *part);

/* The settings in effect, as JSON. Release them with free. */
char *resolve_settings(const char *path, const sw_options *options);
sw_status check_settings(const sw_options *options);
void assert_setting(const char *path, const sw_options *options, const char *setting);

/* The options mean the same as these parameters in code. */
void assert_same_settings(const sw_options *options, const char *params);

/* Saves `text`, converted from UTF-8 to the encoding that iconv knows by this name. */
void write_encoded_file(const char *path, const char *encoding, const char *text);

#endif
