// Qt is not built with the thread sanitizer, which therefore cannot see that Qt orders a queued call, or a
// job of a pool, after the code that asked for it. These stand in for three functions of Qt 6.4, and tell it.
#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

#include <QThreadPool>

namespace {

template <class Function>
Function* function_of_qt(const char* symbol) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, symbol));
}

class OrderedCall : public QtPrivate::QSlotObjectBase {
public:
    explicit OrderedCall(QSlotObjectBase* call) : QSlotObjectBase(&dispatch), call_(call) {
        __tsan_release(this);
    }

private:
    static void dispatch(int operation, QSlotObjectBase* base, QObject* receiver, void** arguments, bool*) {
        auto* self = static_cast<OrderedCall*>(base);
        __tsan_acquire(self);
        if (operation == Call) self->call_->call(receiver, arguments);
        if (operation != Destroy) return;
        self->call_->destroyIfLastRef();
        delete self;
    }

    QSlotObjectBase* call_;
};

class OrderedJob : public QRunnable {
public:
    OrderedJob(std::function<void()> job, QThreadPool* pool) : job_(std::move(job)), pool_(pool) {
        __tsan_release(this);
    }

    void run() override {
        __tsan_acquire(this);
        if (pool_->maxThreadCount() == 1) __tsan_acquire(pool_);  // its jobs follow one another
        std::exchange(job_, {})();
        __tsan_release(pool_);
    }

private:
    std::function<void()> job_;
    QThreadPool* pool_;
};

}  // namespace

bool QMetaObject::invokeMethodImpl(QObject* object, QtPrivate::QSlotObjectBase* slot, Qt::ConnectionType type,
                                   void* ret) {
    return function_of_qt<decltype(invokeMethodImpl)>(
        "_ZN11QMetaObject16invokeMethodImplEP7QObjectPN9QtPrivate15QSlotObjectBaseEN2Qt14ConnectionTypeEPv")(
        object, new OrderedCall(slot), type, ret);
}

void QThreadPool::start(std::function<void()> functionToRun, int priority) {
    start(new OrderedJob(std::move(functionToRun), this), priority);
}

bool QThreadPool::waitForDone(int msecs) {
    const bool is_done =
        function_of_qt<bool(QThreadPool*, int)>("_ZN11QThreadPool11waitForDoneEi")(this, msecs);
    __tsan_acquire(this);
    return is_done;
}
