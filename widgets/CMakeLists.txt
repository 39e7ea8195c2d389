find_package(Qt6 REQUIRED COMPONENTS Svg)
find_package(Qt6Keychain REQUIRED)

file(GLOB_RECURSE widget_sources CONFIGURE_DEPENDS *.cpp)
add_library(isoprobe_widgets STATIC ${widget_sources})
set_target_properties(isoprobe_widgets PROPERTIES AUTOMOC ON)
target_compile_options(isoprobe_widgets PRIVATE $<$<CONFIG:Release>:-O1>) # the time goes to Qt itself
target_link_libraries(isoprobe_widgets PUBLIC isoprobe_engine Qt6::Widgets PRIVATE Qt6::Charts Qt6::Svg ${QTKEYCHAIN_LIBRARIES})
isoprobe_compile_by_folder(isoprobe_widgets)

# The dashboard looks for these at ../share, in the build tree as where it is installed.
function(isoprobe_share file folder)
  cmake_path(GET file FILENAME name)
  configure_file(${PROJECT_SOURCE_DIR}/resources/${file} ${PROJECT_BINARY_DIR}/share/${folder}/${name} COPYONLY)
  install(FILES ${PROJECT_SOURCE_DIR}/resources/${file} DESTINATION share/${folder} COMPONENT dashboard)
endfunction()
foreach(run first good bad diagnosis)
  isoprobe_share(sample/${run}.isoprobe isoprobe/sample)
endforeach()
isoprobe_share(desktop/isoprobe.svg icons/hicolor/scalable/apps)
isoprobe_share(desktop/isoprobe.desktop applications)
isoprobe_share(desktop/isoprobe.xml mime/packages)
