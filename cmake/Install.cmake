# What `cmake --install` needs beyond plain install() rules. The components are cli, dashboard and cuda, and openblas
# for the packages that carry their libraries.
include(GNUInstallDirs)

# The runner opens its libraries from its own folder, and a library has no place in bin/. So they all lie in
# lib/isoprobe/, and bin/ has a link.
function(isoprobe_install_runner)
  if(SKBUILD)
    set(folder bin) # a wheel holds no links, and its bin/ is not on the path
  else()
    set(folder lib/isoprobe)
    set(link ${CMAKE_CURRENT_BINARY_DIR}/link/isoprobe-serve)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/link)
    file(CREATE_LINK ../${folder}/isoprobe-serve ${link} SYMBOLIC)
    install(FILES ${link} TYPE BIN COMPONENT cli)
  endif()
  install(TARGETS isoprobe-serve DESTINATION ${folder} COMPONENT cli)
  set_target_properties(isoprobe-serve PROPERTIES INSTALL_RPATH $ORIGIN)
  find_library(OPENBLAS_LIBRARY libopenblas.so.0)
  if(OPENBLAS_LIBRARY)
    file(REAL_PATH ${OPENBLAS_LIBRARY} openblas)
    install(PROGRAMS ${openblas} DESTINATION ${folder} RENAME libopenblas.so.0 COMPONENT openblas EXCLUDE_FROM_ALL)
  endif()
  if(TARGET isoprobe-cuda)
    install(TARGETS isoprobe-cuda DESTINATION ${folder} COMPONENT cuda)
  endif()
endfunction()

# Each program prints its own manual page and completions as soon as it is linked.
function(isoprobe_install_manual program component)
  if(CMAKE_CROSSCOMPILING OR ISOPROBE_SANITIZE)
    return() # it may not run here
  endif()
  set(made ${CMAKE_CURRENT_BINARY_DIR}/manuals)
  file(MAKE_DIRECTORY ${made})
  add_custom_command(
    TARGET ${program} POST_BUILD
    COMMAND ${program} --man > ${program}.1
    COMMAND gzip -9nf ${program}.1
    COMMAND ${program} --completion bash > ${program}.bash
    COMMAND ${program} --completion zsh > _${program}
    COMMAND ${program} --completion fish > ${program}.fish
    WORKING_DIRECTORY ${made})
  set(data ${CMAKE_INSTALL_DATADIR})
  install(FILES ${made}/${program}.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${component})
  install(FILES ${made}/${program}.bash DESTINATION ${data}/bash-completion/completions RENAME ${program}
          COMPONENT ${component})
  install(FILES ${made}/${program}.fish DESTINATION ${data}/fish/vendor_completions.d COMPONENT ${component})
  # Debian's zsh reads vendor-completions under /usr, and every zsh reads site-functions under /usr/local.
  install(CODE "
    set(folder site-functions)
    if(CMAKE_INSTALL_PREFIX MATCHES \"/_CPack_Packages/|^/usr/?$\" AND EXISTS /etc/debian_version)
      set(folder vendor-completions)
    endif()
    file(INSTALL \"${made}/_${program}\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${data}/zsh/\${folder}\")"
          COMPONENT ${component})
endfunction()
