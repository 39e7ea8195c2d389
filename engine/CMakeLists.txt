find_package(Boost 1.74 REQUIRED CONFIG)
find_package(CURL 7.85 REQUIRED)
find_package(fmt REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(pugixml REQUIRED)
find_package(SQLite3 3.37 REQUIRED)
find_package(Threads REQUIRED)
find_package(SQLiteCpp 3.2 REQUIRED)
find_package(ZLIB REQUIRED)
find_path(VALIJSON_INCLUDE_DIR valijson/validator.hpp REQUIRED)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.75)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(TEXT REQUIRED IMPORTED_TARGET libpcre2-8>=10.40 libutf8proc)

file(GLOB base_sources CONFIGURE_DEPENDS base/*.cpp)
file(GLOB_RECURSE runner_sources CONFIGURE_DEPENDS runner/*.cpp)
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM engine_sources ${base_sources} ${runner_sources})
# Every reply passes through these folders.
set(hot_sources ${engine_sources})
list(FILTER hot_sources INCLUDE REGEX "/engine/(analysis|import|probe|providers|store|table)/")
list(REMOVE_ITEM engine_sources ${hot_sources})
list(FILTER base_sources EXCLUDE REGEX "/http_server\\.cpp$")

add_library(isoprobe_base STATIC ${base_sources})
target_include_directories(isoprobe_base PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(isoprobe_base PUBLIC ISOPROBE_VERSION="${PROJECT_VERSION}")
target_link_libraries(isoprobe_base PUBLIC
  CURL::libcurl fmt::fmt LibArchive::LibArchive nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::TEXT Threads::Threads
  ZLIB::ZLIB)

add_library(isoprobe_http_server STATIC base/http_server.cpp)
target_link_libraries(isoprobe_http_server PUBLIC isoprobe_base PRIVATE PkgConfig::MICROHTTPD)

add_library(isoprobe_engine_hot OBJECT ${hot_sources})
add_library(isoprobe_engine STATIC $<TARGET_OBJECTS:isoprobe_engine_hot> ${engine_sources})
target_compile_options(isoprobe_engine PRIVATE ${ISOPROBE_QUICK_BUILD})
foreach(library isoprobe_engine_hot isoprobe_engine)
  target_link_libraries(${library} PUBLIC isoprobe_base SQLiteCpp
                        PRIVATE isoprobe_http_server Boost::boost PkgConfig::YAML pugixml::pugixml SQLite::SQLite3 ZLIB::ZLIB)
  isoprobe_precompile_headers(${library})
endforeach()
target_include_directories(isoprobe_engine SYSTEM PRIVATE ${VALIJSON_INCLUDE_DIR})
set_source_files_properties(scoring/json_schema.cpp PROPERTIES COMPILE_DEFINITIONS VALIJSON_USE_EXCEPTIONS=1)

add_library(isoprobe_runner STATIC ${runner_sources})
target_link_libraries(isoprobe_runner PUBLIC isoprobe_base isoprobe_kernels PRIVATE isoprobe_http_server)

target_compile_options(isoprobe_runner PRIVATE $<$<CONFIG:Release>:-O1>) # the time goes to the kernels

isoprobe_compile_by_folder(isoprobe_base isoprobe_engine_hot isoprobe_engine isoprobe_runner)

if(ISOPROBE_FUZZ)
  foreach(library isoprobe_base isoprobe_engine_hot isoprobe_engine isoprobe_runner)
    target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endif()
