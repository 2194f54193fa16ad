#include "daemon/protocols/protocol.h"

bool units_fill(struct extent (*measure)(struct view view), struct view view)
{
    for (bool first = true; view.size; first = false) {
        struct extent extent = measure(view);
        if (extent.open)
            return view_cut(view) && extent.length <= view.length && (!first || extent.length > view.size);
        if (!extent.length || extent.length > view.length)
            return false;
        view = view_from(view, extent.length);
    }
    return true;
}
