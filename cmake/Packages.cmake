# One .deb for each component that was built. dpkg-shlibdeps finds the libraries that are linked; those that are
# opened at run time are named here.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The isoprobe project" CACHE STRING "The packages' Maintainer field")
set(CPACK_PACKAGE_DIRECTORY ${CMAKE_BINARY_DIR}/packages)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "measure how much an LLM's replies vary, and why")
set(same_cli "isoprobe (= ${PROJECT_VERSION})")

set(CPACK_COMPONENTS_ALL cli)
set(CPACK_DEBIAN_CLI_PACKAGE_NAME isoprobe)
set(CPACK_DEBIAN_CLI_PACKAGE_DEPENDS "ca-certificates, libopenblas0")
set(CPACK_DEBIAN_CLI_PACKAGE_SUGGESTS "git, isoprobe-cuda, isoprobe-dashboard")
set(CPACK_DEBIAN_CLI_DESCRIPTION "The command line, which probes routes, gates deploys and signs the evidence,
and a local model runner whose replies do not depend on its load.")

if(ISOPROBE_GUI)
  list(APPEND CPACK_COMPONENTS_ALL dashboard)
  set(CPACK_DEBIAN_DASHBOARD_PACKAGE_NAME isoprobe-dashboard)
  # Qt opens its platform and SVG plugins at run time, and draws no text without a font.
  set(CPACK_DEBIAN_DASHBOARD_PACKAGE_DEPENDS
      "${same_cli}, fonts-dejavu-core, qt6-qpa-plugins, qt6-svg-plugins | libqt6svg6 (<< 6.6)")
  set(CPACK_DEBIAN_DASHBOARD_PACKAGE_RECOMMENDS "qt6-wayland, shared-mime-info")
  set(CPACK_DEBIAN_DASHBOARD_DESCRIPTION "The desktop dashboard. It links Qt Charts, and so falls under GPLv3.")
endif()

if(TARGET isoprobe-cuda)
  find_package(CUDAToolkit QUIET)
  set(cuda ${CUDAToolkit_VERSION_MAJOR})
  list(APPEND CPACK_COMPONENTS_ALL cuda)
  set(CPACK_DEBIAN_CUDA_PACKAGE_NAME isoprobe-cuda)
  set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS ${same_cli})
  # Only suggested: a container gets the driver from its host, and apt must not replace one that works.
  set(CPACK_DEBIAN_CUDA_PACKAGE_SUGGESTS
      "libcuda.so.1, libcublas${cuda} | libcublas-${cuda}-${CUDAToolkit_VERSION_MINOR}")
  set(CPACK_DEBIAN_CUDA_DESCRIPTION "The runner's GPU backends. They need an NVIDIA driver for CUDA ${cuda},
and the standard kernels need cuBLAS.")
endif()

include(CPack)
