find_package(Boost 1.74 REQUIRED)
find_package(CURL 7.85 REQUIRED)
find_package(fmt REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(SQLite3 3.37 REQUIRED)
find_package(Threads REQUIRED)
find_path(VALIJSON_INCLUDE_DIR valijson/validator.hpp REQUIRED)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(TEXT REQUIRED IMPORTED_TARGET libpcre2-8>=10.40 libutf8proc)

add_library(isoprobe_base STATIC
  base/archive.cpp
  base/digest.cpp
  base/files.cpp
  base/http.cpp
  base/json.cpp
  base/regex.cpp
  base/text.cpp
  base/time.cpp)
target_include_directories(isoprobe_base PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(isoprobe_base PUBLIC ISOPROBE_VERSION="${PROJECT_VERSION}")
target_link_libraries(isoprobe_base PUBLIC
  CURL::libcurl fmt::fmt LibArchive::LibArchive nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::TEXT Threads::Threads)

add_library(isoprobe_engine STATIC
  analysis/agreement.cpp
  analysis/analysis.cpp
  analysis/attribute_split.cpp
  analysis/calibration.cpp
  analysis/comparison.cpp
  analysis/difference_causes.cpp
  analysis/differences.cpp
  analysis/distributions.cpp
  analysis/gate.cpp
  analysis/parting.cpp
  analysis/pass_rate.cpp
  analysis/replies.cpp
  analysis/rollout_rates.cpp
  analysis/route_causes.cpp
  analysis/run_pair.cpp
  analysis/shuffle_test.cpp
  analysis/similarity.cpp
  analysis/variants.cpp
  history/baseline.cpp
  history/history.cpp
  probe/child_process.cpp
  probe/live_probe.cpp
  probe/local_runner.cpp
  probe/plan.cpp
  probe/probe.cpp
  probe/progress.cpp
  probe/rescore.cpp
  probe/route_prober.cpp
  probe/slow_scorers.cpp
  probe/transport.cpp
  providers/openai.cpp
  providers/reply.cpp
  report/calibration_report.cpp
  report/comparison_report.cpp
  report/csv_report.cpp
  report/json_report.cpp
  report/junit_report.cpp
  report/markdown_report.cpp
  report/tables.cpp
  report/text_layout.cpp
  report/text_report.cpp
  report/wording.cpp
  scoring/answer.cpp
  scoring/json_schema.cpp
  scoring/scorer.cpp
  scoring/text_measures.cpp
  store/format.cpp
  store/import.cpp
  store/import_source.cpp
  store/promptfoo.cpp
  store/run.cpp
  store/run_reader.cpp
  store/run_tables.cpp
  store/run_writer.cpp
  store/sqlite.cpp
  suite/budget_edit.cpp
  suite/cases.cpp
  suite/csv.cpp
  suite/dataset.cpp
  suite/route_settings.cpp
  suite/scoring_settings.cpp
  suite/setting.cpp
  suite/suite.cpp
  suite/suite_file.cpp
  suite/text_template.cpp)
target_link_libraries(isoprobe_engine PUBLIC isoprobe_base PRIVATE Boost::boost PkgConfig::YAML SQLite::SQLite3)
target_include_directories(isoprobe_engine SYSTEM PRIVATE ${VALIJSON_INCLUDE_DIR})
set_source_files_properties(scoring/json_schema.cpp PROPERTIES COMPILE_DEFINITIONS VALIJSON_USE_EXCEPTIONS=1)

add_library(isoprobe_runner STATIC
  runner/api_request.cpp
  runner/api_response.cpp
  runner/backend_choice.cpp
  runner/batcher.cpp
  runner/chat_template.cpp
  runner/chat_turns.cpp
  runner/completion.cpp
  runner/download.cpp
  runner/hub.cpp
  runner/json_file.cpp
  runner/loaded_model.cpp
  runner/model_config.cpp
  runner/page_pool.cpp
  runner/recorded_reply.cpp
  runner/replay.cpp
  runner/safetensors.cpp
  runner/scheduler.cpp
  runner/server.cpp
  runner/tokenizer.cpp
  runner/weight_files.cpp)
target_link_libraries(isoprobe_runner PUBLIC isoprobe_base isoprobe_kernels PRIVATE PkgConfig::HTTPLIB)
