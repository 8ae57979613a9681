/* Runs its argument as a Lua program. */
#include <stdio.h>

#include "lauxlib.h"
#include "lualib.h"

int main(int count, char **words) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    if (count > 1 && luaL_dostring(state, words[1]))
        printf("error: %s\n", lua_tostring(state, -1));
    lua_close(state);
    return 0;
}
