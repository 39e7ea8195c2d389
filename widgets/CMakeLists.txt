add_library(isoprobe_widgets STATIC
  charts/lane_chart.cpp
  export.cpp
  history_loader.cpp
  main_window.cpp
  models/cases_model.cpp
  models/lane_data.cpp
  pages/attribution_view.cpp
  pages/calibrate_page.cpp
  pages/history_page.cpp
  pages/overview_page.cpp
  pages/panel.cpp
  pages/plain_document.cpp
  pages/variant_bar_delegate.cpp
  pages/variants_view.cpp
  pages/verdict_banner.cpp
  session.cpp
  theme.cpp)
set_target_properties(isoprobe_widgets PROPERTIES AUTOMOC ON)
target_compile_options(isoprobe_widgets PRIVATE $<$<CONFIG:Release>:-O1>) # the time goes to Qt itself
target_link_libraries(isoprobe_widgets PUBLIC isoprobe_engine Qt6::Widgets PRIVATE Qt6::Charts)
