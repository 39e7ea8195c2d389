file(GLOB_RECURSE widget_sources CONFIGURE_DEPENDS *.cpp)
add_library(isoprobe_widgets STATIC ${widget_sources})
set_target_properties(isoprobe_widgets PROPERTIES AUTOMOC ON)
target_compile_options(isoprobe_widgets PRIVATE $<$<CONFIG:Release>:-O1>) # the time goes to Qt itself
target_link_libraries(isoprobe_widgets PUBLIC isoprobe_engine Qt6::Widgets PRIVATE Qt6::Charts)
isoprobe_compile_by_folder(isoprobe_widgets)
