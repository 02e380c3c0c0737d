// Which headers the library can serve. A program that was compiled with others lacks its symbol.
#include <sublet/detail/interface.hpp>

namespace sublet::detail {

// When a release's headers are superseded but can still be served, their two numbers get a line here.
template <>
const volatile bool TheseHeaders::do_not_match_libsublet_so_update_the_library_or_recompile_with_its_headers =
    true;

}  // namespace sublet::detail
