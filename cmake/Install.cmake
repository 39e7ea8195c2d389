# What `cmake --install` needs beyond plain install() rules. The components are cli, dashboard and cuda.
include(GNUInstallDirs)

# The runner opens the CUDA library from its own folder, and a library has no place in bin/. So both lie in
# lib/isoprobe/, and bin/ has a link.
function(isoprobe_install_runner)
  set(folder lib/isoprobe)
  install(TARGETS isoprobe-serve DESTINATION ${folder} COMPONENT cli)
  set(link ${CMAKE_CURRENT_BINARY_DIR}/link/isoprobe-serve)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/link)
  file(CREATE_LINK ../${folder}/isoprobe-serve ${link} SYMBOLIC)
  install(FILES ${link} TYPE BIN COMPONENT cli)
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
